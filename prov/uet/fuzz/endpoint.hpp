#pragma once

#include <deque>
#include <map>

#include "core/engine.hpp"
#include "fuzz/targets.hpp"

namespace uet::fuzz {

using Buffer = std::vector<std::byte>;

struct Datagram {
  net::Address source;
  net::Address destination;
  Buffer bytes;
};

/// A real core and an application that does what the input says. It frees each buffer at the first moment that it
/// may, so the address sanitizer sees any later use.
class Endpoint final : private net::PacketSink, private ses::CompletionSink {
 public:
  /// `trusts_data` if nothing that is changed on its way should be delivered.
  Endpoint(const net::Address& address, core::Config config, bool trusts_data, std::deque<Datagram>& wire);

  const net::Address& address() const noexcept { return address_; }
  core::Engine& engine() noexcept { return *engine_; }

  void act(Input& input, const net::Address& peer, Time now);
  void restart();
  void begin_close(Time now);

 private:
  /// The buffer of a new operation, and the cookie that frees it.
  std::pair<iovec, ses::Cookie> lend(std::size_t size, std::uint8_t fill);
  void post_send(Input& input, const net::Address& peer, Time now);
  void post_access(Input& input, const net::Address& peer, Time now);
  void post_receive(Input& input, Time now);
  void toggle_region();

  void send(const net::Burst& burst) noexcept override;
  std::size_t max_packet_size(const net::Address& /*destination*/) noexcept override { return kPacketSize; }
  net::Refusals refusals(const net::Address& /*destination*/) noexcept override { return {}; }
  unsigned entropy_count() const noexcept override { return 4; }
  bool sprays_each_packet() const noexcept override { return false; }

  void complete(const ses::Completion& completion) noexcept override;
  void lost_send(const net::Address& /*peer*/, bool /*tagged*/, ses::Status /*status*/) noexcept override {}
  void accessed(const ses::RemoteAccess& /*access*/) noexcept override {}
  /// Every peer is a stranger until we send to it, so that challenges are fuzzed too.
  bool knows(const net::Address& /*peer*/) noexcept override { return false; }
  void warn(const net::Address& /*peer*/, std::string_view /*problem*/) noexcept override {}

  /// Small, so that a short message has many packets.
  static constexpr std::size_t kPacketSize = 600;

  net::Address address_;
  core::Config config_;
  bool trusts_data_;
  std::deque<Datagram>& wire_;
  std::uint64_t draws_ = 0;
  std::uint64_t operations_ = 0;
  std::map<std::uint64_t, Buffer> lent_;
  std::optional<Buffer> region_;
  bool closing_ = false;
  std::unique_ptr<core::Engine> engine_;
};

}  // namespace uet::fuzz
