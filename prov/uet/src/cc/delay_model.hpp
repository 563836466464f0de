#pragma once

#include <algorithm>
#include <limits>

#include "util/time.hpp"

namespace uet::cc {

/// The round trip of a way without queues, and how much more than that is too much.
class DelayModel {
 public:
  /// A `configured` base of zero leaves it to the first sample.
  explicit DelayModel(Duration configured) noexcept : base_{configured > 0ns ? configured : kUnknown} {}

  Duration base() const noexcept { return base_ == kUnknown ? 0ns : base_; }
  /// NSCC's target for the queueing delay, which counts only together with a mark.
  Duration marked_target() const noexcept { return base() * 3 / 4; }
  /// The round trip that means congestion by itself. The swing of a CUBIC flow fits between it and the base.
  Duration limit() const noexcept {
    return std::max({kLeastLimit, base() * 3 / 2, longest_path_ * 5 / 4, contested_limit_});
  }
  /// The round trip that a cut aims for. It is below the base, so that flows which began behind a queue see it go.
  Duration drained() const noexcept { return std::max(kLeastLimit * 3 / 5, std::max(base(), longest_path_) * 7 / 8); }
  /// A longer round trip than this has met a queue, unless switches say so themselves.
  Duration calm() const noexcept { return base() + std::max(base() / 16, (kLeastLimit - base()) / 4); }

  /// A sample, taken with a window of so many `packets`. True if the base has risen, because the round trip did not
  /// come down with the window: the route is longer, or a flow that heeds only loss keeps the queue full.
  bool add(Duration rtt, double packets, Time now) noexcept;
  /// A packet was overtaken by one that left `lateness` after it, which no queue that all paths share can cause.
  void on_overtaking(Duration lateness, Time now) noexcept;
  /// The base may be a queue that was full whenever we looked. Takes the way for a short one, until `add` disproves it.
  void doubt(Time now) noexcept;

 private:
  /// Samples in a row that were all too long.
  struct Run {
    void add(bool too_long, Duration rtt, double packets, Time now) noexcept;

    Time since = kNever;
    Duration least = Duration::max();
    Duration sum{};
    int samples = 0;
    double least_packets = std::numeric_limits<double>::max();
    double most_packets = 0;
  };

  static constexpr Duration kUnknown = Duration::max();
  /// Software hosts vary by a good part of this, and send in bursts that take as long on a slow link.
  static constexpr Duration kLeastLimit = 500us;

  void learn_longest_path(Duration rtt, double packets, Time now) noexcept;
  bool stays_over_limit(double packets, Time now) const noexcept;
  bool stays_flat(Time now) noexcept;
  void raise(Duration base) noexcept;

  Duration base_;
  /// Where paths differ in length, the base is that of the shortest.
  Duration longest_path_{};
  Time longest_path_until_;
  Time paths_differ_until_;
  int samples_since_calm_ = 0;
  Duration contested_limit_{};
  Time contested_until_;
  Time next_doubt_;
  Run over_limit_;
  Run over_calm_;
};

}  // namespace uet::cc
