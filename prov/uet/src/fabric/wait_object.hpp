#pragma once

#include <rdma/fi_eq.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "fabric/event_source.hpp"
#include "fabric/object.hpp"
#include "util/event_fd.hpp"

namespace uet::fabric {

class WaitSet;

/// How threads sleep on a queue: inside our calls, or on a descriptor of ours in their own event loop.
/// All calls but `control` and `set` need the queue's lock.
class WaitObject {
 public:
  using Deadline = std::optional<std::chrono::steady_clock::time_point>;

  /// With FI_WAIT_SET, `owner` joins `set` at once, so this must be its last member.
  explicit WaitObject(fi_wait_obj kind, fid_wait* set = nullptr, EventSource* owner = nullptr);
  ~WaitObject();
  WaitObject(const WaitObject&) = delete;
  WaitObject& operator=(const WaitObject&) = delete;

  /// A negative timeout never ends.
  static Deadline deadline_after(int milliseconds) noexcept;

  int control(int command, void* argument) const;

  /// Null unless the owner is in one.
  WaitSet* set() const noexcept { return set_.get(); }
  bool is_watched() const noexcept { return sleepers_ > 0 || armed_ || set_; }
  /// The queue has grown. Makes no system call unless someone sleeps.
  void notify() noexcept {
    if (is_watched()) wake();
  }
  /// Releases all who sleep now, or else the next to try.
  void interrupt() noexcept;
  /// The result of fi_trywait. After a success, the descriptor is unreadable until the next notification.
  int arm(bool queue_is_empty) noexcept;

  /// False if the deadline or an interruption came before `ready()`.
  bool sleep(std::unique_lock<std::mutex>& lock, Deadline deadline, auto ready) {
    return sleep(lock, deadline, ready, interruptions_);
  }
  unsigned interruptions() const noexcept { return interruptions_; }
  /// For a wait that began when there had been `earlier` interruptions.
  bool sleep(std::unique_lock<std::mutex>& lock, Deadline deadline, auto ready, unsigned earlier) {
    const auto may_wake = [&] { return ready() || interrupted_ || interruptions_ != earlier; };
    ++sleepers_;
    if (deadline) {
      changed_.wait_until(lock, *deadline, may_wake);
    } else {
      changed_.wait(lock, may_wake);
    }
    --sleepers_;
    if (ready()) return true;
    interrupted_ = false;
    return false;
  }

 private:
  void wake() noexcept;

  fi_wait_obj kind_;
  std::optional<EventFd> descriptor_;
  bool armed_ = false;
  bool interrupted_ = false;
  unsigned sleepers_ = 0;
  unsigned interruptions_ = 0;
  std::condition_variable changed_;
  Ref<WaitSet> set_;
  EventSource* owner_;
};

}  // namespace uet::fabric
