#pragma once

#include "util/time.hpp"

namespace uet::cc {

/// The smoothed round trip and its deviation over all paths, as in RFC 6298.
class RttEstimator {
 public:
  void add(Duration sample) noexcept {
    if (measured_) {
      deviation_ += (std::chrono::abs(sample - smoothed_) - deviation_) / 4;
      smoothed_ += (sample - smoothed_) / 8;
    } else {
      smoothed_ = sample;
      deviation_ = sample / 2;
      measured_ = true;
    }
  }

  /// A round trip that is `deviations` slower than usual.
  Duration slow(int deviations) const noexcept { return smoothed_ + deviations * deviation_; }

 private:
  bool measured_ = false;
  Duration smoothed_ = 1ms;
  Duration deviation_{};
};

}  // namespace uet::cc
