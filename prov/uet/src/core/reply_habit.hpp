#pragma once

#include <algorithm>
#include <utility>

#include "util/time.hpp"

namespace uet::core {

/// Whether the application answers a peer's messages at once. Only then should an ACK that the peer waits for wait
/// for the answer, since an application that goes off to compute would leave it to the helper thread.
class ReplyHabit {
 public:
  /// A message has come whose sender waits for the ACK. True if an answer is expected.
  bool on_awaited_message(Time now) noexcept {
    if (std::exchange(unanswered_since_, now) != kNever) prompt_replies_ = 0;
    return prompt_replies_ == kHabit;
  }

  void on_send(Time now) noexcept {
    if (unanswered_since_ == kNever) return;
    const bool is_prompt = now - std::exchange(unanswered_since_, kNever) < kPrompt;
    prompt_replies_ = is_prompt ? std::min(prompt_replies_ + 1, kHabit) : 0;
  }

 private:
  static constexpr int kHabit = 3;
  /// Includes sending the ACK first.
  static constexpr Duration kPrompt = 20us;

  Time unanswered_since_ = kNever;
  int prompt_replies_ = 0;
};

}  // namespace uet::core
