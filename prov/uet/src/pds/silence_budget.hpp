#pragma once

#include <algorithm>

#include "util/time.hpp"

namespace uet::pds {

/// Limits what an endpoint sends because peers are silent. Most are only busy, and the questions of many flows would
/// leave neither side the time to catch up.
class SilenceBudget {
 public:
  bool allows_question(Time now) noexcept { return take(now, kQuestionsAtOnce); }
  /// Questions leave room for these.
  bool allows_resend(Time now) noexcept { return take(now, 2 * kQuestionsAtOnce); }

 private:
  /// Ten times the cost of a send.
  static constexpr Duration kInterval = 40us;
  static constexpr int kQuestionsAtOnce = 32;

  bool take(Time now, int at_once) noexcept {
    if (spent_until_ > now + at_once * kInterval) return false;
    spent_until_ = std::max(spent_until_, now) + kInterval;
    return true;
  }

  Time spent_until_;
};

}  // namespace uet::pds
