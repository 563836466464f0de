#pragma once

#include <algorithm>

#include "util/time.hpp"

namespace uet::pds {

/// Limits what an endpoint sends because peers are silent. Most are only busy, and the questions of many flows would
/// leave neither side the time to catch up.
class SilenceBudget {
 public:
  bool allows_probe(Time now) noexcept { return take(probed_until_, kProbeInterval, kAtOnce, now); }
  /// Flows whose peers have long been silent leave room for the others.
  bool allows_resend(bool is_old, Time now) noexcept {
    return take(resent_until_, kResendInterval, is_old ? kAtOnce : 2 * kAtOnce, now);
  }
  /// The answer has shown that nothing was lost.
  void on_needless_probe(Time now) noexcept {
    probed_until_ = std::min(std::max(probed_until_, now) + kPenalty, now + kAtOnce * kProbeInterval + kPenalty);
  }

 private:
  /// About ten times the cost of a send.
  static constexpr Duration kProbeInterval = 40us;
  static constexpr Duration kResendInterval = 100us;
  static constexpr int kAtOnce = 32;
  static constexpr Duration kPenalty = 300us;

  static bool take(Time& spent_until, Duration interval, int at_once, Time now) noexcept {
    if (spent_until > now + at_once * interval) return false;
    spent_until = std::max(spent_until, now) + interval;
    return true;
  }

  Time probed_until_;
  Time resent_until_;
};

}  // namespace uet::pds
