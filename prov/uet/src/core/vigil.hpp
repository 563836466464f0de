#pragma once

#include <algorithm>
#include <cstdint>

#include "util/time.hpp"

namespace uet::core {

/// Tells a peer that has gone from one that is only silent. It has gone if its host has refused a packet of ours since
/// we last heard it, and it then leaves a question unanswered.
class Vigil {
 public:
  enum class Finding : std::uint8_t { kNothing, kLongSilence, kAskAgain, kGone };

  explicit Vigil(Time now) noexcept : last_heard_{now} {}

  void on_heard(Time arrival) noexcept { last_heard_ = std::max(last_heard_, arrival); }
  Duration silence(Time now) const noexcept { return now - last_heard_; }

  /// Nothing waits for the peer.
  void rest() noexcept {
    next_look_ = kNever;
    asked_ = {};
  }
  Time deadline() const noexcept { return next_look_; }

  /// `refused(within)` tells whether a packet was refused that recently. With `leisure` it is asked ever more seldom.
  Finding advance(Time now, bool leisure, auto refused) noexcept {
    if (next_look_ == kNever) {
      waiting_since_ = now;
      next_look_ = now + kLookInterval;
    }
    if (now < next_look_) [[likely]]
      return Finding::kNothing;
    if (silence(now) < kSuspiciousSilence) {
      next_look_ = last_heard_ + kSuspiciousSilence;
      return Finding::kNothing;
    }
    if (asked_ > last_heard_) return Finding::kGone;

    next_look_ = now + kLookInterval;
    if (refused(silence(now) + kOvertaking)) {
      asked_ = now;
      return Finding::kAskAgain;
    }
    if (leisure) {
      next_look_ += silence(now) / 2;
    } else if (const Time since = std::max(last_heard_, waiting_since_); now - since >= kLongSilence && since > told_) {
      told_ = now;
      return Finding::kLongSilence;
    }
    return Finding::kNothing;
  }

 private:
  static constexpr Duration kSuspiciousSilence = 500ms;
  static constexpr Duration kLookInterval = 250ms;
  static constexpr Duration kLongSilence = 5s;
  /// By this much a refusal may arrive ahead of the peer's last packets.
  static constexpr Duration kOvertaking = 100ms;

  Time last_heard_;
  Time waiting_since_;
  Time next_look_ = kNever;
  Time asked_;
  Time told_;
};

}  // namespace uet::core
