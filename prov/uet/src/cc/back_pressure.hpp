#pragma once

#include <cstdint>
#include <utility>

#include "util/time.hpp"

namespace uet::cc {

/// Destination flow control: what a receiver's ACKs tell one sender while packets pile up in its buffer.
class BackPressure {
 public:
  struct Signal {
    std::uint8_t penalty = 0;
    bool restore = false;
  };

  /// `backlog` is the share of the buffer that was taken when a packet was read from it.
  void on_arrival(double backlog) noexcept {
    if (backlog > kTolerated) worst_backlog_ = std::max(worst_backlog_, backlog);
  }

  /// For the next ACK.
  Signal take(Time now) noexcept {
    if (worst_backlog_ == 0) return {.restore = std::exchange(owes_restore_, false)};
    // Only a pause that is not repeated is forgiven. Otherwise the old windows would fill the buffer again.
    if (now - last_penalty_ > kRecurrence) owes_restore_ = true;
    last_penalty_ = now;
    const double excess = (std::exchange(worst_backlog_, 0) - kTolerated) / (1 - kTolerated);
    return {.penalty = static_cast<std::uint8_t>(1 + excess * kHalvingPenalty)};
  }

 private:
  static constexpr double kTolerated = 0.6;
  static constexpr double kHalvingPenalty = 63;
  static constexpr Duration kRecurrence = 100ms;

  double worst_backlog_ = 0;
  Time last_penalty_;
  bool owes_restore_ = false;
};

}  // namespace uet::cc
