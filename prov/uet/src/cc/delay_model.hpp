#pragma once

#include <algorithm>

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
  Duration limit() const noexcept { return std::max({kLeastLimit, base() * 3 / 2, contested_limit_}); }
  /// The round trip that a cut aims for. It is below the base, so that flows which began behind a queue see it go.
  Duration drained() const noexcept { return std::max(kLeastLimit * 3 / 5, base() * 7 / 8); }
  /// A longer round trip than this has met a queue, unless switches say so themselves.
  Duration calm() const noexcept { return base() + std::max(base() / 16, (kLeastLimit - base()) / 4); }

  /// True if the base has risen: the round trip stayed over the limit for longer than any queue of ours could last.
  /// Then the route is longer, or a flow that heeds only loss keeps the queue full. `starved` if the window has
  /// next to nothing left to give up.
  bool add(Duration rtt, bool starved, Time now) noexcept {
    base_ = std::min(base_, rtt);
    if (now >= contested_until_) contested_limit_ = {};
    if (rtt <= limit()) {
      excess_.samples = 0;
      return false;
    }
    if (excess_.samples++ == 0) excess_ = {.since = now, .least = rtt, .samples = 1};
    excess_.least = std::min(excess_.least, rtt);
    const bool again = contested_until_ != Time{} && now < contested_until_ + kContestTime;
    const Duration proof = std::max(again ? 0ns : kProofTime, kProofRounds * excess_.least);
    // A crowd of our own flows keeps the round trip a little over the limit for much of the time.
    const bool close = !again && excess_.least < limit() * 3 / 2;
    if (close && (!starved || excess_.samples < kProofSamplesIfClose)) return false;
    if (excess_.samples < kProofSamples || now - excess_.since < proof) return false;
    base_ = excess_.least;
    // Such a flow lets the queue dip now and then, and with it the base.
    contested_limit_ = 2 * base_;
    contested_until_ = now + kContestTime;
    excess_.samples = 0;
    return true;
  }

  /// The base may be a queue that was full whenever we looked. Takes the way for a short one, until `add` disproves it.
  void doubt(Time now) noexcept {
    if (base() <= kLeastLimit / 2 || now < next_doubt_) return;
    base_ = kLeastLimit / 2;
    contested_limit_ = {};
    contested_until_ = {};
    next_doubt_ = now + kContestTime;
  }

 private:
  static constexpr Duration kUnknown = Duration::max();
  /// Software hosts vary by a good part of this, and send in bursts that take as long on a slow link.
  static constexpr Duration kLeastLimit = 500us;
  static constexpr Duration kProofTime = 50ms;
  static constexpr Duration kContestTime = 1s;
  static constexpr int kProofSamples = 4;
  static constexpr int kProofSamplesIfClose = 32;
  static constexpr int kProofRounds = 8;

  Duration base_;
  Duration contested_limit_{};
  Time contested_until_;
  Time next_doubt_;
  struct {
    Time since;
    Duration least{};
    int samples = 0;
  } excess_;
};

}  // namespace uet::cc
