#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "util/time.hpp"

namespace uet {

/// A thread started meanwhile inherits the mask, and so never takes a signal that is meant for the application.
class SignalsBlocked {
 public:
  SignalsBlocked() noexcept {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t previous_{};
};

/// Since Linux 6.12 a thread with a short time slice runs as soon as it wakes, instead of waiting out the slice of a
/// thread that computes. Its share of the processor stays the same, and older kernels ignore the request.
inline void ask_for_short_slices() noexcept {
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 || attributes.policy != SCHED_OTHER) return;
  attributes.runtime = Duration{100us}.count();
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/// Starts a thread that takes no signals and wakes promptly.
std::thread start_background_thread(const char* name, auto body) {
  const SignalsBlocked blocked;
  std::thread thread{[body] {
    ask_for_short_slices();
    body();
  }};
  pthread_setname_np(thread.native_handle(), name);
  return thread;
}

}  // namespace uet
