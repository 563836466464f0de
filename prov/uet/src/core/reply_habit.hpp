#pragma once

#include <algorithm>
#include <utility>

#include "util/time.hpp"

namespace uet::core {

/// Whether the application sends to a peer within a certain span after each of its messages, so that their ACKs can
/// wait to ride along.
class ReplyHabit {
 public:
  ReplyHabit(Duration soonest, Duration latest) noexcept : soonest_{soonest}, latest_{latest} {}

  /// True if a reply is expected.
  bool on_message(Time now) noexcept {
    if (std::exchange(unanswered_since_, now) != kNever) timely_replies_ = 0;
    return timely_replies_ == kHabit;
  }

  void on_send(Time now) noexcept {
    if (unanswered_since_ == kNever) return;
    const Duration delay = now - std::exchange(unanswered_since_, kNever);
    timely_replies_ = delay >= soonest_ && delay < latest_ ? std::min(timely_replies_ + 1, kHabit) : 0;
  }

 private:
  static constexpr int kHabit = 3;

  Duration soonest_;
  Duration latest_;
  Time unanswered_since_ = kNever;
  int timely_replies_ = 0;
};

}  // namespace uet::core
