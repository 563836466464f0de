#include "sim/world.hpp"

namespace uet::sim {

Host& World::add_host(const core::Config& config, const Host::Options& options) {
  return *hosts_.emplace_back(std::make_unique<Host>(*this, hosts_.size(), config, options));
}

bool World::run_until(const std::function<bool()>& done, Duration limit) {
  const Time end = now_ + limit;
  while (!done()) {
    if (next_event() > end) {
      now_ = end;
      return false;
    }
    step();
  }
  return true;
}

void World::run_for(Duration time) {
  run_until([] { return false; }, time);
}

bool World::run_until_idle(Duration limit) {
  return run_until([&] { return next_event() == kNever; }, limit);
}

void World::deliver(Packet&& packet) {
  const std::size_t number = Host::number_of(packet.destination.ip);
  if (number < hosts_.size() && host(number).address() == packet.destination) host(number).on_packet(std::move(packet));
}

void World::refuse(const Packet& packet) {
  const std::size_t number = Host::number_of(packet.source.ip);
  if (icmp_ && number < hosts_.size()) host(number).on_refusal(packet, net::Refusal::Cause::kClosedPort);
}

void World::step() {
  now_ = std::max(now_, next_event());
  if (transit_deadline() <= now_) return move_packets();
  Host& due = host(agenda_.first().number);
  due.poll();
  after_poll(due);
}

}  // namespace uet::sim
