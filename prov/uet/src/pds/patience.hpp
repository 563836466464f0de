#pragma once

#include "util/time.hpp"

namespace uet::pds {

/// A timeout whose last sixteenth passes only while we are running. So a job that was suspended as a whole gets the
/// chance to hear from its peers again.
class Patience {
 public:
  explicit Patience(Duration timeout) noexcept : last_part_{timeout / 16}, first_part_{timeout - last_part_} {}

  /// When to call `exhausted` next, if the silence that began `since` goes on.
  Time deadline(Time since) const noexcept {
    if (since == kNever) return kNever;
    return in_last_part(since) ? last_part_began_ + last_part_ : since + first_part_;
  }

  bool exhausted(Time since, Time now) noexcept {
    if (now < deadline(since)) return false;
    if (in_last_part(since)) return true;
    last_part_began_ = now;
    return false;
  }

 private:
  bool in_last_part(Time since) const noexcept { return last_part_began_ >= since + first_part_; }

  Duration last_part_;
  Duration first_part_;
  Time last_part_began_;
};

}  // namespace uet::pds
