#pragma once

#include <cstring>
#include <random>
#include <vector>

#include "core/engine.hpp"

namespace uet::bench {

/// One core whose packets stay in memory. It skips the bytes that a kernel would take straight from `payload()`.
class CoreEnd final : net::PacketSink, ses::CompletionSink {
 public:
  static constexpr std::size_t kPayloadSize = kMiB;

  CoreEnd(std::uint8_t host, std::size_t packet_size)
      : address{net::Ip::v4({10, 0, 0, host}), 1},
        packet_size_{packet_size},
        engine{{}, address.port, std::mt19937_64{host}, *this, *this} {}

  iovec payload(std::size_t size) noexcept { return {payload_.data(), size}; }

  /// Takes in all that `other` has sent.
  void hear(CoreEnd& other, Time now) noexcept {
    for (const Bytes packet : other.packets_) engine.on_packet({.source = other.address, .bytes = packet}, now);
    other.packets_.clear();
    other.wire_used_ = 0;
  }

  const net::Address address;
  std::uint64_t completions = 0;
  std::uint64_t accesses = 0;
  std::uint64_t failures = 0;

 private:
  void send(const net::Burst& burst) noexcept override {
    net::for_each_packet(burst, [&](std::span<const iovec> pieces) {
      const std::size_t start = wire_used_;
      for (const iovec& piece : pieces) {
        const auto* bytes = static_cast<const std::byte*>(piece.iov_base);
        if (std::less{}(bytes, &payload_.front()) || std::less{}(&payload_.back(), bytes)) {
          std::memcpy(&wire_[wire_used_], bytes, piece.iov_len);
        }
        wire_used_ += piece.iov_len;
      }
      packets_.emplace_back(&wire_[start], wire_used_ - start);
    });
  }
  std::size_t max_packet_size(const net::Address& /*destination*/) noexcept override { return packet_size_; }
  net::Refusals refusals(const net::Address& /*destination*/) noexcept override { return {}; }
  unsigned entropy_count() const noexcept override { return 32; }
  bool sprays_each_packet() const noexcept override { return false; }

  void complete(const ses::Completion& completion) noexcept override {
    const bool done = completion.status == ses::Status::kOk || completion.status == ses::Status::kTruncated;
    ++(done ? completions : failures);
  }
  void lost_send(const net::Address& /*peer*/, bool /*tagged*/, ses::Status /*status*/) noexcept override {
    ++failures;
  }
  void accessed(const ses::RemoteAccess& /*access*/) noexcept override { ++accesses; }
  bool knows(const net::Address& /*peer*/) noexcept override { return true; }
  void warn(const net::Address& /*peer*/, std::string_view /*problem*/) noexcept override { ++failures; }

  std::size_t packet_size_;
  std::vector<std::byte> payload_{kPayloadSize};
  /// Holds more than any window.
  std::vector<std::byte> wire_{8 * kMiB};
  std::size_t wire_used_ = 0;
  std::vector<Bytes> packets_;

 public:
  core::Engine engine;
};

}  // namespace uet::bench
