#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "bench/compare/player.hpp"
#include "util/time.hpp"

namespace uet::bench::compare {

/// Nothing has happened for too long.
struct Stalled : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// How a step ended in the two processes together.
struct Verdict {
  /// From the best to the worst.
  enum class Kind : std::uint8_t { kDone, kAbandoned, kCannot, kFailed };

  Kind kind = Kind::kDone;
  std::string cause;
  /// Between `start` and `stop`: by this process's clock, and summed over both.
  Duration elapsed{};
  Duration cpu_time{};

  bool is_done() const noexcept { return kind == Kind::kDone; }
};

/// Keeps the two processes in step and times them. When one gives up on a step, so does the other, and both can go on.
class Referee {
 public:
  Referee(Channel& channel, bool is_leader, Duration patience)
      : channel_{channel}, is_leader_{is_leader}, usual_patience_{patience} {}

  /// Both call this. `player`, if there is one, idles until both have finished.
  Verdict judge(Player* player, const std::function<void()>& step);

  /// The leader waits here until the follower has called it too.
  void start();
  /// Records the time since the last lap or the start.
  void lap() {
    const Time now = std::chrono::steady_clock::now();
    laps_.push_back(now - std::exchange(last_lap_, now));
  }
  void stop();
  std::vector<Duration>& laps() noexcept { return laps_; }

  /// Shortens the time for which nothing may happen, until the step ends.
  void limit_patience(Duration limit) noexcept { patience_ = std::min(patience_, limit); }

  /// Every wait calls this after each poll, and it ends one that has become hopeless by throwing.
  void polled(bool found_work, bool slept = false) {
    if (found_work) {
      empty_polls_ = 0;
      quiet_since_.reset();
    } else if (slept || ++empty_polls_ % kEmptyPollsPerLook == 0) {
      look_around();
    }
  }

 private:
  static constexpr std::uint64_t kEmptyPollsPerLook = 4096;

  struct Notice {
    /// Otherwise the step has ended, and the cause follows.
    bool is_ready = false;
    Verdict::Kind kind = Verdict::Kind::kDone;
    Duration cpu_time{};
  };

  void attempt(const std::function<void()>& step);
  void look_around();
  void read_notice();

  Channel& channel_;
  bool is_leader_;
  Duration usual_patience_;

  Duration patience_{};
  Player* player_ = nullptr;
  Verdict ours_;
  std::optional<Verdict> theirs_;
  bool follower_is_ready_ = false;
  std::uint64_t empty_polls_ = 0;
  std::optional<Time> quiet_since_;

  Time started_;
  Duration cpu_at_start_{};
  Time last_lap_;
  std::vector<Duration> laps_;
};

}  // namespace uet::bench::compare
