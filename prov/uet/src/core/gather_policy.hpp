#pragma once

#include <cstdint>
#include <utility>

#include "util/time.hpp"

namespace uet::core {

/// The application's sends to all peers, as bursts. A poll or a pause ends one.
class SendRhythm {
 public:
  /// A burst that follows one this long, with only a poll between them, is taken for more of the same.
  static constexpr std::uint64_t kLongBurst = 8;

  void on_poll() noexcept { polled_ = true; }
  /// The time that our system calls take is no pause of the application's.
  void on_own_work(Duration length) noexcept { last_send_ += length; }
  void on_send(Time now) noexcept {
    const bool paused = now - std::exchange(last_send_, now) > kPause;
    if (std::exchange(polled_, false) || paused) {
      continues_stream_ = !paused && length_ >= kLongBurst;
      length_ = 0;
      ++burst_;
    }
    ++length_;
  }

  std::uint64_t burst() const noexcept { return burst_; }
  /// Longer than an exchange with the neighbours in three dimensions.
  bool is_flood() const noexcept { return length_ > kLongestExchange; }
  bool continues_stream() const noexcept { return continues_stream_; }

 private:
  static constexpr Duration kPause = 20us;
  static constexpr std::uint64_t kLongestExchange = 64;

  Time last_send_;
  std::uint64_t burst_ = 0;
  std::uint64_t length_ = 0;
  bool polled_ = false;
  bool continues_stream_ = false;
};

/// Decides which sends to one peer leave at once, and which wait to share a system call with those that follow.
class GatherPolicy {
 public:
  /// A send that `fills_a_call`, or nearly, gains little by waiting, so more of those leave at once.
  bool sends_at_once(const SendRhythm& rhythm, bool fills_a_call) noexcept {
    if (const std::uint64_t before = std::exchange(burst_, rhythm.burst()); before != burst_) {
      streaming_ = rhythm.continues_stream() && before + 1 == burst_ && sends_ >= SendRhythm::kLongBurst;
      sends_ = 0;
    }
    const std::uint64_t at_once = fills_a_call && !rhythm.continues_stream() ? SendRhythm::kLongBurst : kAtOnce;
    return ++sends_ <= (rhythm.is_flood() ? 1 : at_once) && !streaming_;
  }

 private:
  static constexpr std::uint64_t kAtOnce = 2;

  std::uint64_t burst_ = 0;
  std::uint64_t sends_ = 0;
  bool streaming_ = false;
};

}  // namespace uet::core
