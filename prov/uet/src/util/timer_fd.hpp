#pragma once

#include <sys/timerfd.h>

#include "util/file_descriptor.hpp"
#include "util/time.hpp"

namespace uet {

/// A descriptor that is readable from the time that was last set.
class TimerFd {
 public:
  int get() const noexcept { return fd_.get(); }
  void set(Time time) const noexcept {
    const Duration since = time.time_since_epoch();
    const itimerspec setting{.it_value = {.tv_sec = since / 1s, .tv_nsec = (since % 1s).count()}};
    timerfd_settime(get(), TFD_TIMER_ABSTIME, &setting, nullptr);
  }

 private:
  FileDescriptor fd_{check_errno(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "timerfd_create")};
};

}  // namespace uet
