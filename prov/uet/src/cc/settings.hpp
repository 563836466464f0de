#pragma once

#include <cstdint>

#include "util/bytes.hpp"
#include "util/time.hpp"

namespace uet::cc {

enum class Algorithm : std::uint8_t { kNscc, kRccc, kBoth };

struct Settings {
  Algorithm algorithm = Algorithm::kNscc;
  /// The host's link, in bits per second, and the unloaded round trip over the longest path. Zero has them measured.
  std::uint64_t link_rate = 0;
  Duration base_rtt{};
  /// The ceiling of each congestion window.
  std::size_t max_window = 256 * kMiB;
  /// What can wait at a receiver that is not running.
  std::size_t receive_capacity = 4 * kMiB;
  /// Whether switches trim what they cannot queue, and we hear of it.
  bool trimming = false;
};

/// What a sender knows of the way to one peer, for display.
struct Snapshot {
  std::size_t window = 0;
  std::size_t in_flight = 0;
  std::int64_t credit = 0;
  Duration rtt{};
  Duration base_rtt{};
  Duration delay_limit{};
};

}  // namespace uet::cc
