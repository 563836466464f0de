#include "fabric/helper_thread.hpp"

#include <sys/syscall.h>

#include <csignal>

#include "fabric/driver.hpp"
#include "util/wait.hpp"

namespace uet::fabric {
namespace {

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
void ask_for_short_slices() noexcept {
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

}  // namespace

void HelperThread::add(Driver& driver) {
  const auto lock = interrupt();
  fds_.reserve(drivers_.size() + 2);
  if (!thread_.joinable() && !stopped_) {
    const SignalsBlocked blocked;
    thread_ = std::thread{&HelperThread::run, this};
    pthread_setname_np(thread_.native_handle(), "uet-helper");
  }
  drivers_.push_back(&driver);
}

void HelperThread::remove(Driver& driver) noexcept {
  const auto lock = interrupt();
  std::erase(drivers_, &driver);
}

void HelperThread::stop() noexcept {
  std::thread ending;
  {
    const auto lock = interrupt();
    stopped_ = true;
    ending = std::move(thread_);
  }
  if (ending.joinable()) ending.join();
}

std::unique_lock<std::mutex> HelperThread::interrupt() noexcept {
  const std::lock_guard queue{turnstile_};
  wake();
  return std::unique_lock{mutex_};
}

void HelperThread::run() noexcept {
  ask_for_short_slices();
  while (true) {
    std::unique_lock queue{turnstile_};
    const std::lock_guard lock{mutex_};
    if (stopped_) return;
    // Inside the turnstile, so that the wake-up of a thread that wants the lock cannot be the one cleared.
    if (fds_.empty() || fds_.front().revents != 0) wake_.clear();
    queue.unlock();

    fds_.assign(1, {.fd = wake_.get(), .events = POLLIN});
    Time deadline = kNever;
    for (Driver* driver : drivers_) {
      const Driver::Wait wait = driver->help(std::chrono::steady_clock::now());
      deadline = std::min(deadline, wait.deadline);
      if (wait.fd >= 0) fds_.push_back({.fd = wait.fd, .events = POLLIN});
    }
    wait_until(fds_, deadline);
  }
}

}  // namespace uet::fabric
