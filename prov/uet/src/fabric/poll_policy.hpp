#pragma once

#include <utility>

#include "core/gather_policy.hpp"

namespace uet::fabric {

/// The waits between polls. A thread that goes round its endpoints may spin on each, so a long wait is outdated by
/// time, and not by any number of short ones.
class Absences {
 public:
  Duration longest_with(Duration latest, Time now) noexcept {
    if (latest >= longest_ || now >= outdated_) {
      longest_ = latest;
      outdated_ = now + 4 * latest;
    }
    return longest_;
  }

 private:
  Duration longest_{};
  Time outdated_;
};

/// Tells from the application's last calls how much a poll has to do.
class PollPolicy {
 public:
  enum class Duty : std::uint8_t {
    kNothing,
    kFlush,  ///< The socket has just been read.
    kReadAndFlush,
  };
  struct Verdict {
    Duty duty;
    /// Otherwise the next sends go on gathering.
    bool ends_burst;
  };

  /// True if the send should do a poll's work too, because a run of sends has left the socket unread for long.
  bool on_send(Time now, Time last_read) noexcept {
    ++sends_;
    if (now - std::exchange(last_send_, now) > kLongestGapInRun) run_began_ = now;
    return now - std::max(run_began_, last_read) > kLongestUnread;
  }
  Time last_send() const noexcept { return last_send_; }
  void on_packets() noexcept { delivered_ = true; }

  /// A poll `has_completions` to return whatever it does.
  Verdict on_poll(bool has_completions, Duration since_poll, Duration since_read) noexcept {
    const std::uint64_t sends = std::exchange(sends_, 0);
    // Programs read a queue until it is empty before they act on what they got.
    if (std::exchange(delivered_, has_completions) && !has_completions && sends == 0 && since_poll < kSameLoop) {
      return {Duty::kNothing, false};
    }
    // A stream of blocking sends polls after each, only to collect its completion.
    lockstep_ = has_completions && sends == 1 && since_poll < kLongestGathering ? lockstep_ + 1 : 0;
    if (lockstep_ > core::SendRhythm::kLongBurst) {
      return {since_read < kLongestGathering ? Duty::kNothing : Duty::kReadAndFlush, false};
    }
    return {has_completions && since_read < kRecentRead ? Duty::kFlush : Duty::kReadAndFlush, true};
  }

  /// A socket that was read this recently has gathered little since.
  static constexpr Duration kRecentRead = 10us;

 private:
  /// It runs from the start of the poll before, so it includes reading and delivering a packet.
  static constexpr Duration kSameLoop = 5us;
  static constexpr Duration kLongestGathering = 30us;
  static constexpr Duration kLongestGapInRun = 100us;
  /// Just under what the helper thread waits, which would only take the core from the sends.
  static constexpr Duration kLongestUnread = 450us;

  Time last_send_;
  Time run_began_;
  std::uint64_t sends_ = 0;
  std::uint64_t lockstep_ = 0;
  bool delivered_ = false;
};

}  // namespace uet::fabric
