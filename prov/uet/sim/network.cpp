#include "sim/network.hpp"

#include "sim/trace.hpp"

namespace uet::sim {

Host& Network::add_host(const core::Config& config) {
  const auto number = hosts_.size();
  const auto ip = net::Ip::v4({10, 0, static_cast<std::uint8_t>(number >> 8U), static_cast<std::uint8_t>(number)});
  return *hosts_.emplace_back(std::make_unique<Host>(*this, ip, config));
}

void Network::send(Packet packet) {
  ++tally_.sent;
  Treatment treatment = rule_ ? rule_(packet) : Treatment{};
  const bool dropped = treatment.drop || chance(options_.loss);
  if (trace_ != nullptr) *trace_ << (now_ - kStart) / 1us << " us " << packet << (dropped ? " LOST\n" : "\n");
  if (dropped) {
    ++tally_.dropped;
    return;
  }
  const auto up_to = [&](Duration most) { return Duration{random_() % (most.count() + 1)}; };
  packet.marked = treatment.mark || chance(options_.marking);
  const Time arrival =
      now_ + options_.delay + path_of(packet) * options_.path_skew + up_to(options_.jitter) + treatment.delay;
  if (!under_way_.empty() && arrival < under_way_.rbegin()->first) ++tally_.reordered;

  if (chance(options_.duplication)) treatment.duplicate = up_to(chance(0.1) ? 5s : 200us);
  if (treatment.duplicate) {
    ++tally_.duplicated;
    under_way_.emplace(arrival + *treatment.duplicate, packet);
  }
  under_way_.emplace(arrival, std::move(packet));
}

bool Network::run_until(const std::function<bool()>& done, Duration limit) {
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

void Network::run_for(Duration time) {
  run_until([] { return false; }, time);
}

bool Network::run_until_idle(Duration limit) {
  return run_until([&] { return next_event() == kNever; }, limit);
}

Time Network::next_event() const noexcept {
  Time next = under_way_.empty() ? kNever : under_way_.begin()->first;
  for (const auto& host : hosts_) next = std::min(next, host->deadline());
  return next;
}

void Network::step() {
  now_ = std::max(now_, next_event());
  while (!under_way_.empty() && under_way_.begin()->first <= now_) {
    Packet packet = std::move(under_way_.extract(under_way_.begin()).mapped());
    for (const auto& host : hosts_) {
      if (host->address() == packet.destination) {
        host->on_packet(std::move(packet));
        break;
      }
    }
  }
  for (const auto& host : hosts_) {
    if (host->deadline() <= now_) host->poll();
  }
}

}  // namespace uet::sim
