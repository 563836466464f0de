#pragma once

#include <array>
#include <span>

#include "bench/exchanges.hpp"

namespace uet::bench {

/// A figure that the benchmark reports, and the traffic that it comes from.
struct Metric {
  const char* name;
  const char* unit;
  const Exchange* exchange;
  std::span<const std::size_t> default_sizes;
  double (*figure)(double seconds_per_message, double message_size);
};

inline constexpr auto kLatencySizes = std::to_array<std::size_t>({8, kKiB, 64 * kKiB});
inline constexpr auto kRateSizes = std::to_array<std::size_t>({8, 64, kKiB});
inline constexpr auto kBandwidthSizes = std::to_array<std::size_t>({4 * kKiB, 64 * kKiB, kMiB});

inline constexpr std::array kMetrics{
    Metric{"latency", "us", &kPingPong, kLatencySizes, [](double seconds, double) { return seconds / 2 * 1e6; }},
    Metric{"rate", "M/s", &kStream, kRateSizes, [](double seconds, double) { return 1e-6 / seconds; }},
    Metric{"bandwidth", "GB/s", &kStream, kBandwidthSizes,
           [](double seconds, double size) { return size / seconds / 1e9; }},
};

}  // namespace uet::bench
