#pragma once

#include <atomic>
#include <thread>

#include "util/time.hpp"

namespace uet::fabric {

/// Offers the core to others while the application spins in vain. MPI libraries do not yield while they wait for a
/// send, since TCP needs no word from the peer, which may be a rank that waits for this very core. Thread-safe.
class Courtesy {
 public:
  void on_news() noexcept { polls_.store(0, kRelaxed); }

  /// No lock may be held.
  void on_empty_poll() noexcept {
    const unsigned polls = polls_.load(kRelaxed) + 1;
    polls_.store(polls, kRelaxed);
    if (polls % kPollsPerLook == 0) look(polls == kPollsPerLook);
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;
  static constexpr unsigned kPollsPerLook = 16;
  static constexpr Duration kPatience = 12us;
  /// Polls that take longer have work between them.
  static constexpr Duration kLongestSpinningLook = 100us;
  /// Who keeps the core this long computes. Yielding to it then pauses, so that it costs a ninth of the time at most.
  static constexpr Duration kLongAbsence = 1ms;
  static constexpr int kPausePerAbsence = 8;

  void look(bool is_first) noexcept {
    const Time now = std::chrono::steady_clock::now();
    const Duration spun = now - since_.load(kRelaxed);
    if (is_first || spun > kLongestSpinningLook) return since_.store(now, kRelaxed);
    if (spun < kPatience || now < paused_until_.load(kRelaxed)) return;
    std::this_thread::yield();
    const Time back = std::chrono::steady_clock::now();
    since_.store(back, kRelaxed);
    if (back - now > kLongAbsence) paused_until_.store(back + kPausePerAbsence * (back - now), kRelaxed);
  }

  std::atomic<unsigned> polls_ = 0;
  std::atomic<Time> since_;
  std::atomic<Time> paused_until_;
};

}  // namespace uet::fabric
