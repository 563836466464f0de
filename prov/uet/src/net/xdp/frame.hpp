// The Ethernet, IP and UDP headers that the kernel would otherwise write and check.
#pragma once

#include <expected>

#include "net/netlink/routing.hpp"
#include "net/traffic_classes.hpp"

namespace uet::net::xdp {

inline constexpr std::size_t kEthernetHeaderSize = 14;

/// All three of them.
constexpr std::size_t headers_size(const Ip& ip) noexcept { return kEthernetHeaderSize + ip_and_udp_size(ip); }

struct Addressing {
  Hop hop;
  Address source;
  Address destination;
  std::uint8_t traffic_class = 0;
};

/// The parts hold `headers_size` bytes more than the payload, and all but the last have an even size.
void write_frame(const Addressing& addressing, std::span<const iovec> payload,
                 std::span<const MutableBytes> parts) noexcept;

enum class Fault : std::uint8_t {
  kBadChecksum,
  /// Malformed, for another endpoint, or from an address that no other host can have.
  kNotForUs,
};

/// Reads a whole frame that should be for `local`. The packet borrows it.
std::expected<Packet, Fault> parse_frame(Bytes frame, const Address& local, const TrafficClasses& classes) noexcept;

}  // namespace uet::net::xdp
