#pragma once

#include <poll.h>

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "util/event_fd.hpp"
#include "util/timer_fd.hpp"

namespace uet::fabric {

class Driver;

/// Makes progress for the drivers whose application has stopped polling. The thread starts with the first of them.
class HelperThread {
 public:
  /// An application that has not polled for this long has stopped.
  static constexpr Duration kTick = 500us;

  HelperThread() = default;
  ~HelperThread() { stop(); }
  HelperThread(const HelperThread&) = delete;
  HelperThread& operator=(const HelperThread&) = delete;

  void add(Driver& driver);
  /// On return the thread has let go of the driver and its socket.
  void remove(Driver& driver) noexcept;
  /// Has the thread look at its drivers again.
  void wake() const noexcept { wake_.signal(); }
  /// A driver that is the only one being polled puts off the thread's next look itself. That costs it a system call
  /// now and then, where the look would take its core for longer.
  void on_poll(const Driver& driver, Time now) noexcept {
    if (watched_.load(std::memory_order_relaxed) != &driver || now < put_off_again_.load(std::memory_order_relaxed))
      return;
    put_off_again_.store(now + 2 * kTick - kTick / 4, std::memory_order_relaxed);
    next_look_.set(now + 2 * kTick);
  }
  /// While set, it also looks at them now and then, for the sake of work whose turn no packet may announce.
  void keep_ticking(bool ticking) noexcept {
    if (!ticking_.exchange(ticking) && ticking) wake();
  }
  /// Between these two the thread is idle and holds no lock.
  void pause() noexcept { interrupt().release(); }
  void resume() noexcept { mutex_.unlock(); }
  /// Ends the thread for good, though drivers may remain: the library is being unloaded.
  void stop() noexcept;

 private:
  struct Charge {
    Driver* driver;
    /// How many of `fds_` are its own.
    std::size_t fd_count = 0;
    bool is_quiet = false;
  };

  std::unique_lock<std::mutex> interrupt() noexcept;
  void run() noexcept;
  /// Gives each a turn, and leaves in `fds_` what to wait for. Returns when the next turn is due without an event.
  Time help_drivers() noexcept;
  void note_quiet_drivers() noexcept;

  EventFd wake_;
  TimerFd next_look_;
  std::atomic<const Driver*> watched_ = nullptr;
  std::atomic<Time> put_off_again_;
  std::atomic<bool> ticking_ = false;
  /// The thread holds `mutex_` even while it sleeps. Others take `turnstile_` and wake it to get in.
  std::mutex turnstile_;
  std::mutex mutex_;
  std::vector<Charge> drivers_;
  std::vector<pollfd> fds_;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace uet::fabric
