#include "sim/host.hpp"

#include "sim/world.hpp"

namespace uet::sim {

Host::Host(World& world, std::size_t number, core::Config config, const Options& options)
    : world_{world},
      address_{net::Ip::v4({10, 0, static_cast<std::uint8_t>(number >> 8U), static_cast<std::uint8_t>(number)}), kPort},
      config_{std::move(config)},
      options_{options} {
  config_.security.local_ip = address_.ip;
  restart();
}

Host::~Host() = default;

auto Host::in_core(auto call) {
  struct Rescheduler {
    ~Rescheduler() { host.world_.reschedule(host); }
    Host& host;
  } const rescheduler{*this};
  const Scope scope{Scope::kCore};
  return call(*engine_);
}

bool Host::post(const ses::SendRequest& request) {
  return in_core([&](core::Engine& engine) { return engine.send(request, world_.now()); });
}

bool Host::post_access(const ses::AccessRequest& request) {
  return in_core([&](core::Engine& engine) { return engine.send(request, world_.now()); });
}

void Host::post(const ses::ReceiveRequest& request) {
  with_inbox([&](ses::Inbox& inbox) { inbox.receive(request); }, request.queue);
}

void Host::with_inbox(const std::function<void(ses::Inbox&)>& call, ses::QueueIndex queue) {
  in_core([&](core::Engine& engine) {
    if (engine.receive(queue, std::cref(call))) engine.request_payloads(world_.now());
  });
}

void Host::begin_close() {
  in_core([&](core::Engine& engine) { engine.begin_close(world_.now()); });
}

void Host::crash() {
  running_ = false;
  world_.reschedule(*this);
}

void Host::restart() {
  const auto random = [this] {
    const std::uint64_t value = world_.random()();
    return options_.near_wrap ? value | 0xffff'ffe0U : value;
  };
  engine_ = std::make_unique<core::Engine>(config_, kPort, random, static_cast<net::PacketSink&>(*this),
                                           static_cast<ses::CompletionSink&>(*this));
  socket_.clear();
  refused_.clear();
  socket_bytes_ = 0;
  running_ = true;
  world_.reschedule(*this);
}

void Host::freeze(Duration time) {
  frozen_until_ = world_.now() + time;
  world_.reschedule(*this);
}

Time Host::deadline() const noexcept {
  if (!running_ || closed()) return kNever;
  return std::max(std::min(socket_.empty() ? kNever : next_read_, engine_->deadline()), frozen_until_);
}

void Host::on_packet(Packet&& packet) {
  if (!running_ || closed()) return world_.refuse(packet);
  if (options_.read_rate > 0 && socket_bytes_ + packet.size() > config_.congestion.receive_capacity) {
    ++socket_drops_;
    return;
  }
  socket_bytes_ += packet.size();
  socket_.emplace_back(std::move(packet), world_.now());
  world_.reschedule(*this);
}

void Host::on_refusal(const Packet& packet, net::Refusal::Cause cause) {
  net::Refusal refusal{cause};
  std::copy_n(packet.bytes.begin(), std::min(packet.bytes.size(), refusal.quote.size()), refusal.quote.begin());
  refused_.push_back({packet.destination, world_.now(), refusal});
}

net::Refusals Host::refusals(const net::Address& destination) noexcept {
  net::Refusals found;
  for (auto each = refused_.rbegin(); each != refused_.rend() && found.size() < net::Refusals::capacity(); ++each) {
    if (each->destination == destination) found.emplace_back(each->refusal).age = world_.now() - each->time;
  }
  return found;
}

void Host::poll() {
  engine_->on_poll();
  while (!socket_.empty() && next_read_ <= world_.now()) read_packet();
  engine_->on_read_up_to(world_.now());
  in_core([&](core::Engine& engine) { engine.advance(world_.now()); });
}

void Host::read_packet() {
  const auto [packet, arrival] = std::move(socket_.front());
  socket_.pop_front();
  socket_bytes_ -= packet.size();
  if (options_.read_rate > 0) {
    next_read_ = world_.now() + time_to_send(packet.size(), options_.read_rate);
    engine_->on_backlog(static_cast<double>(socket_bytes_) / static_cast<double>(config_.congestion.receive_capacity));
  }

  Bytes bytes = packet.bytes;
  if (packet.omitted > 0) {
    static thread_local std::array<std::byte, net::kMaxBurstBytes> whole;
    std::ranges::copy(bytes.first(packet.omitted_at), whole.begin());
    std::ranges::copy(bytes.subspan(packet.omitted_at), whole.begin() + packet.omitted_at + packet.omitted);
    bytes = std::span{whole}.first(packet.size());
  }
  const Scope scope{Scope::kCore};
  engine_->on_packet({packet.source, bytes, packet.marked, packet.trim, world_.now() - arrival}, world_.now());
}

void Host::append(Packet& packet, Bytes piece) const {
  const Bytes filler = options_.filler;
  const bool is_filler =
      std::greater_equal{}(piece.data(), filler.data()) && std::less{}(piece.data(), filler.data() + filler.size());
  if (is_filler && packet.omitted == 0) {
    packet.omitted = piece.size();
    packet.omitted_at = packet.bytes.size();
  } else {
    packet.bytes.insert(packet.bytes.end(), piece.begin(), piece.end());
  }
}

void Host::send(const net::Burst& burst) noexcept {
  const Scope scope{Scope::kSimulator};
  const net::Address source{address_.ip, static_cast<std::uint16_t>(kPort + static_cast<unsigned>(burst.entropy))};
  net::for_each_packet(burst, [&](std::span<const iovec> pieces) {
    Packet packet{.source = source, .destination = burst.destination, .traffic_class = burst.traffic_class};
    for (const iovec& piece : pieces) append(packet, {static_cast<const std::byte*>(piece.iov_base), piece.iov_len});
    // As the kernel would, refuse what breaks the rules of a burst.
    const bool fits = packet.size() <= burst.packet_size;
    if (fits && burst.size <= net::kMaxBurstBytes) world_.send(std::move(packet));
  });
}

std::size_t Host::max_packet_size(const net::Address& /*destination*/) noexcept {
  return world_.mtu() - net::kIpv4AndUdpSize;
}

}  // namespace uet::sim
