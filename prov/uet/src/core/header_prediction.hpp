#pragma once

#include "core/peer.hpp"

namespace uet::core {

/// The packets from the middle of a large message differ only in their numbers. So after one has been checked, parsed
/// and looked up, one comparison does all that for the next.
class HeaderPrediction {
 public:
  /// What the packet that it learned from came to. It holds only until a flow may have ended.
  struct Route {
    Peer* sender = nullptr;
    Peer::Inbound inbound;
  };

  /// `packet` is a request without an opening or a demand, from a peer that is no stranger.
  void learn(const net::Packet& packet, const ses::Request& request, const Route& route) noexcept {
    if (request.first.first || request.first.last || request.first.envelope.header_size() != ses::kHeaderSize) return;
    std::memcpy(header_.data(), packet.bytes.data(), kHeaderSize);
    size_ = packet.bytes.size();
    request_.first = request.first;
    route_ = route;
  }
  void forget() noexcept { route_.sender = nullptr; }

  /// If so, `request` and `route` describe the packet.
  bool recognizes(const net::Packet& packet) noexcept {
    if (route_.sender == nullptr || packet.bytes.size() != size_ || packet.trim != net::Trim::kNone ||
        packet.source.ip != route_.sender->address().ip) {
      return false;
    }
    Words header;
    std::memcpy(header.data(), packet.bytes.data(), kHeaderSize);
    std::uint64_t difference = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < header.size(); ++i) difference |= (header[i] ^ header_[i]) & ~kNumbers[i];
    return difference == 0 && ses::read_other_part(packet.bytes.subspan(wire::Request::kSize), request_.first);
  }
  const ses::Request& request() const noexcept { return request_; }
  const Route& route() const noexcept { return route_; }

 private:
  static constexpr std::size_t kHeaderSize = wire::Request::kSize + ses::kHeaderSize;
  using Words = std::array<std::uint64_t, kHeaderSize / sizeof(std::uint64_t)>;
  static_assert(sizeof(Words) == kHeaderSize);

  /// The bits that may differ.
  static constexpr Words kNumbers = [] {
    using wire::MessageHeader;
    using wire::Request;
    std::array<std::byte, kHeaderSize> bits{};
    wire::mark(bits, Request::kPsn, Request::kClearPsnOffset, Request::kAckRequested);
    wire::mark(std::span{bits}.subspan(Request::kSize), MessageHeader::kMessageOffset,
               MessageHeader::kMessageOffsetHigh);
    return std::bit_cast<Words>(bits);
  }();

  Words header_{};
  std::size_t size_ = 0;
  ses::Request request_;
  Route route_;
};

}  // namespace uet::core
