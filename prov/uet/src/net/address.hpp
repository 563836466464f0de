#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "util/hash.hpp"

namespace uet::net {

/// An IPv6 address, or an IPv4 one in its mapped form (::ffff:a.b.c.d).
struct Ip {
  static constexpr Ip v4(std::array<std::uint8_t, 4> octets) noexcept {
    return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, octets[0], octets[1], octets[2], octets[3]}};
  }
  constexpr bool is_v4() const noexcept {
    constexpr auto kOctets = std::bit_cast<std::uint64_t>(std::array<std::uint8_t, 8>{0, 0, 0, 0, 255, 255, 255, 255});
    return words()[0] == 0 && (words()[1] & ~kOctets) == v4({}).words()[1];
  }
  constexpr std::array<std::uint64_t, 2> words() const noexcept {
    return std::bit_cast<std::array<std::uint64_t, 2>>(bytes);
  }
  friend constexpr bool operator==(const Ip& a, const Ip& b) noexcept {
    return a.words()[0] == b.words()[0] && a.words()[1] == b.words()[1];
  }

  std::array<std::uint8_t, 16> bytes{};
};

/// The headers before a UDP payload, without IP options.
inline constexpr std::size_t kUdpHeaderSize = 8;
inline constexpr std::size_t kIpv4AndUdpSize = 20 + kUdpHeaderSize;
inline constexpr std::size_t kIpv6AndUdpSize = 40 + kUdpHeaderSize;
constexpr std::size_t ip_and_udp_size(const Ip& ip) noexcept { return ip.is_v4() ? kIpv4AndUdpSize : kIpv6AndUdpSize; }

/// Names an endpoint: its IP address and listening port.
struct Address {
  friend constexpr bool operator==(const Address&, const Address&) = default;
  constexpr std::size_t hash() const noexcept { return hash_words(ip.words()[0], ip.words()[1], port); }

  Ip ip;
  std::uint16_t port = 0;
};

}  // namespace uet::net
