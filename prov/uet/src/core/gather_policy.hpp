#pragma once

#include <cstdint>

#include "util/time.hpp"

namespace uet::core {

/// Decides which sends to one peer leave at once, and which wait to share a system call with those that follow.
class GatherPolicy {
 public:
  /// A burst that follows one this long, with only a poll between them, is taken for more of the same.
  static constexpr std::uint64_t kLongBurst = 8;

  /// `polls` counts the application's progress calls.
  bool sends_at_once(std::uint64_t polls, Time now) noexcept {
    const bool paused = now - last_send_ > kPause;
    if (paused || polls != polls_) {
      streaming_ = !paused && burst_ >= kLongBurst;
      burst_ = 0;
      polls_ = polls;
    }
    last_send_ = now;
    return ++burst_ <= kAtOnce && !streaming_;
  }

 private:
  static constexpr std::uint64_t kAtOnce = 2;
  static constexpr Duration kPause = 20us;

  Time last_send_;
  std::uint64_t polls_ = 0;
  std::uint64_t burst_ = 0;
  bool streaming_ = false;
};

}  // namespace uet::core
