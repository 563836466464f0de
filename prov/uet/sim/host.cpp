#include "sim/host.hpp"

#include "sim/network.hpp"

namespace uet::sim {

Host::Host(Network& network, const net::Ip& ip, const core::Config& config)
    : network_{network}, address_{ip, kPort}, config_{config} {
  restart();
}

Host::~Host() = default;

bool Host::post(const ses::SendRequest& request) { return engine_->send(request, network_.now()); }

bool Host::post_access(const ses::AccessRequest& request) { return engine_->send(request, network_.now()); }

void Host::post(const ses::ReceiveRequest& request) {
  with_inbox([&](ses::Inbox& inbox) { inbox.receive(request); }, request.queue);
}

void Host::with_inbox(const std::function<void(ses::Inbox&)>& call, ses::QueueIndex queue) {
  if (engine_->receive(queue, call)) engine_->request_payloads(network_.now());
}

void Host::begin_close() { engine_->begin_close(network_.now()); }

void Host::restart() {
  const auto random = [this] {
    const std::uint64_t value = network_.random()();
    return network_.options().near_wrap ? value | 0xffff'ffe0U : value;
  };
  engine_ = std::make_unique<core::Engine>(config_, kPort, random, static_cast<net::PacketSink&>(*this),
                                           static_cast<ses::CompletionSink&>(*this));
  socket_.clear();
  running_ = true;
}

void Host::freeze(Duration time) noexcept { frozen_until_ = network_.now() + time; }

Time Host::deadline() const noexcept {
  if (!running_ || closed()) return kNever;
  return std::max(socket_.empty() ? engine_->deadline() : Time{}, frozen_until_);
}

void Host::on_packet(Packet&& packet) {
  if (running_ && !closed()) socket_.push_back(std::move(packet));
}

void Host::poll() {
  engine_->on_poll();
  for (const Packet& packet : std::exchange(socket_, {})) {
    engine_->on_packet({packet.source, packet.bytes, packet.marked}, network_.now());
  }
  engine_->advance(network_.now());
}

void Host::send(const net::Burst& burst) noexcept {
  const net::Address source{address_.ip, static_cast<std::uint16_t>(kPort + static_cast<unsigned>(burst.entropy))};
  net::for_each_packet(burst, [&](std::span<const iovec> pieces) {
    Packet packet{source, burst.destination};
    for (const iovec& piece : pieces) {
      const auto* first = static_cast<const std::byte*>(piece.iov_base);
      packet.bytes.insert(packet.bytes.end(), first, first + piece.iov_len);
    }
    // As the kernel would, refuse what breaks the rules of a burst.
    const bool fits = packet.bytes.size() <= burst.packet_size;
    if (fits && burst.size <= net::kMaxBurstBytes) network_.send(std::move(packet));
  });
}

std::size_t Host::max_packet_size(const net::Address& /*destination*/) noexcept {
  constexpr std::size_t kIpAndUdpHeaders = 28;
  return network_.options().mtu - kIpAndUdpHeaders;
}

}  // namespace uet::sim
