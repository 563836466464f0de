#pragma once

#include "net/packet.hpp"

namespace uet::net {

/// The DSCP values that hosts and switches agree on, and with them the IP header's traffic class byte.
struct TrafficClasses {
  static constexpr std::uint8_t kEcnMask = 0b11;
  static constexpr std::uint8_t kEcnCapable = 0b10;
  static constexpr unsigned kDscpShift = 2;
  /// What fabrics that trim commonly put in their highest queue.
  static constexpr std::uint8_t kUsualControl = 48;

  constexpr std::uint8_t byte_for(TrafficClass traffic) const noexcept {
    return static_cast<std::uint8_t>((traffic == TrafficClass::kData ? data : control) << kDscpShift | kEcnCapable);
  }
  static constexpr bool is_marked(std::uint8_t byte) noexcept { return (byte & kEcnMask) == kEcnMask; }
  constexpr Trim trim_of(std::uint8_t byte) const noexcept {
    if (trimming && byte >> kDscpShift == trimmed) return Trim::kInFabric;
    return trimming && byte >> kDscpShift == trimmed_last_hop ? Trim::kLastHop : Trim::kNone;
  }

  /// Whether the switches trim. If not, the last two values mean nothing.
  bool trimming = false;
  std::uint8_t data = 0;
  std::uint8_t control = 0;
  std::uint8_t trimmed = 8;
  std::uint8_t trimmed_last_hop = 16;
};

}  // namespace uet::net
