#pragma once

#include <algorithm>

#include "util/time.hpp"

namespace uet::cc {

/// The smoothed round trip and its deviation over all paths, as in RFC 6298.
class RttEstimator {
 public:
  /// A `configured` round trip stands in until there is a sample.
  explicit RttEstimator(Duration configured = {}) noexcept : latest_{configured > 0ns ? 2 * configured : kGuess} {}

  void add(Duration sample) noexcept {
    // A peer that was not running gives a huge sample, which says nothing of the next. A path that really is longer
    // gets through this limit in a few steps.
    latest_ = std::min(sample, kLargestStep * std::max(slow(4), kGuess));
    if (measured_) {
      deviation_ += (std::chrono::abs(latest_ - smoothed_) - deviation_) / 4;
      smoothed_ += (latest_ - smoothed_) / 8;
    } else {
      smoothed_ = latest_;
      deviation_ = latest_ / 2;
      measured_ = true;
    }
  }

  /// A round trip that is `deviations` slower than usual.
  Duration slow(int deviations) const noexcept { return smoothed_ + deviations * deviation_; }
  bool measured() const noexcept { return measured_; }
  Duration latest() const noexcept { return latest_; }

 private:
  static constexpr Duration kGuess = 1ms;
  static constexpr int kLargestStep = 4;

  bool measured_ = false;
  Duration latest_;
  Duration smoothed_ = latest_;
  Duration deviation_{};
};

}  // namespace uet::cc
