#pragma once

#include <algorithm>
#include <atomic>

#include "util/time.hpp"

namespace uet::fabric {

/// Lets a wait poll before it sleeps, which spares it two thread switches. Waits that have lately had to sleep all the
/// same do so ever more seldom: their peer is slow, or needs this very core. Thread-safe.
class Spinner {
 public:
  /// `poll()` tells whether packets came.
  void spin_until(auto is_over, auto poll) {
    if (const unsigned rest = rest_.load(std::memory_order_relaxed); rest > 0) {
      return rest_.store(rest - 1, std::memory_order_relaxed);
    }
    const Time start = std::chrono::steady_clock::now();
    for (Time last_news = start; !is_over();) {
      const bool has_news = poll();
      const Time now = std::chrono::steady_clock::now();
      if (has_news) last_news = now;
      if (now - start > kLongestSpin) return;
      if (now - last_news > kLongestLull) return back_off();
    }
    next_rest_.store(0, std::memory_order_relaxed);
  }

 private:
  /// A few round trips.
  static constexpr Duration kLongestLull = 50us;
  /// No timeout is shorter, and no signal goes unnoticed for longer.
  static constexpr Duration kLongestSpin = 1ms;
  static constexpr unsigned kLongestRest = 63;

  void back_off() noexcept {
    const unsigned rest = next_rest_.load(std::memory_order_relaxed);
    rest_.store(rest, std::memory_order_relaxed);
    next_rest_.store(std::min(2 * rest + 1, kLongestRest), std::memory_order_relaxed);
  }

  /// In waits.
  std::atomic<unsigned> rest_ = 0;
  std::atomic<unsigned> next_rest_ = 0;
};

}  // namespace uet::fabric
