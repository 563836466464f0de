#pragma once

#include <vector>

#include "net/packet.hpp"
#include "sim/port.hpp"

namespace uet::sim {

/// A UDP packet between simulated hosts.
struct Packet {
  std::size_t size() const noexcept { return bytes.size() + omitted; }

  void trim_at(net::Trim where) {
    const std::size_t kept = std::min(size(), kTrimmedPayload);
    if (omitted > 0) bytes.resize(omitted_at);
    bytes.resize(kept);
    omitted = 0;
    trim = where;
  }

  net::Address source;  ///< Its port is the entropy.
  net::Address destination;
  std::vector<std::byte> bytes;
  bool marked = false;
  net::TrafficClass traffic_class = net::TrafficClass::kData;
  net::Trim trim = net::Trim::kNone;
  /// This much filler belongs at that place in `bytes`.
  std::size_t omitted = 0;
  std::size_t omitted_at = 0;
};

}  // namespace uet::sim
