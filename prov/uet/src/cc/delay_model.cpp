#include "cc/delay_model.hpp"

#include <utility>

namespace uet::cc {
namespace {

// What it takes to show that the round trip will not come under the limit.
constexpr Duration kProofTime = 50ms;
constexpr int kProofRounds = 8;
constexpr int kProofSamples = 3;
constexpr int kProofSamplesIfClose = 32;
constexpr double kStarvedPackets = 1.0 / 8;
constexpr Duration kContestTime = 1s;

// And to show that it is a little longer than it was.
constexpr Duration kFlatTime = 200ms;
constexpr int kFlatSamples = 16;
constexpr int kRoundTripsPerFlatSpread = 16;
/// Unless it is small or swings this much, a window may be filling a long queue so slowly that it seems flat.
constexpr double kFlatBelowPackets = 32;
constexpr double kFlatSwing = 1.25;

// And to show that some paths are longer than others.
constexpr double kUnloadedPackets = 4;
constexpr int kSamplesThatCalmCounts = 64;
/// Beyond this a path is more likely slow than long, and is better left alone.
constexpr int kMostPathRatio = 6;
constexpr Duration kLongestPathMemory = 2s;

}  // namespace

void DelayModel::Run::add(bool too_long, Duration rtt, double packets, Time now) noexcept {
  if (!too_long) {
    *this = {};
    return;
  }
  since = std::min(since, now);
  // A packet that was under way when the change came has met only part of it.
  if (now - rtt < since) return;
  least = std::min(least, rtt);
  sum += rtt;
  least_packets = std::min(least_packets, packets);
  most_packets = std::max(most_packets, packets);
  ++samples;
}

bool DelayModel::add(Duration rtt, double packets, Time now) noexcept {
  base_ = std::min(base_, rtt);
  if (now >= contested_until_) contested_limit_ = {};
  learn_longest_path(rtt, packets, now);
  over_limit_.add(rtt > limit(), rtt, packets, now);
  over_calm_.add(rtt > std::max(calm(), drained()), rtt, packets, now);

  if (stays_over_limit(packets, now)) {
    raise(over_limit_.least);
    // A flow that heeds only loss lets the queue dip now and then, and with it the base.
    contested_limit_ = 2 * base_;
    contested_until_ = now + kContestTime;
    return true;
  }
  return stays_flat(now);
}

void DelayModel::on_overtaking(Duration lateness, Time now) noexcept {
  if (lateness > calm() - base()) paths_differ_until_ = now + kLongestPathMemory;
}

/// While we send next to nothing and some path is empty, a longer round trip is no queue that we should yield to.
void DelayModel::learn_longest_path(Duration rtt, double packets, Time now) noexcept {
  samples_since_calm_ = rtt <= calm() ? 0 : std::min(samples_since_calm_ + 1, kSamplesThatCalmCounts);
  if (now >= longest_path_until_) longest_path_ = {};
  if (packets > kUnloadedPackets || now >= paths_differ_until_ || samples_since_calm_ == kSamplesThatCalmCounts) return;
  if (rtt <= std::max(longest_path_, calm())) return;
  longest_path_ = std::min(rtt, kMostPathRatio * std::max(base(), kLeastLimit / 2));
  longest_path_until_ = now + kLongestPathMemory;
}

void DelayModel::doubt(Time now) noexcept {
  if (base() <= kLeastLimit / 2 || now < next_doubt_) return;
  base_ = kLeastLimit / 2;
  contested_limit_ = {};
  contested_until_ = {};
  longest_path_ = {};
  next_doubt_ = now + kContestTime;
}

bool DelayModel::stays_over_limit(double packets, Time now) const noexcept {
  const Run& run = over_limit_;
  if (run.samples < kProofSamples || now - run.since < kProofRounds * run.least) return false;
  if (contested_until_ != Time{} && now < contested_until_ + kContestTime) return true;
  // A crowd of our own flows keeps the round trip a little over the limit for much of the time.
  if (run.least < limit() * 3 / 2) return packets < kStarvedPackets && run.samples >= kProofSamplesIfClose;
  return now - run.since >= kProofTime;
}

/// A queue is never still for long, so a round trip that is must be the route's.
bool DelayModel::stays_flat(Time now) noexcept {
  if (over_calm_.samples < kFlatSamples || now - over_calm_.since < kFlatTime) return false;
  const Run run = std::exchange(over_calm_, {});
  if (run.sum / run.samples - run.least > run.least / kRoundTripsPerFlatSpread) return false;
  if (run.least_packets >= kFlatBelowPackets && run.most_packets < kFlatSwing * run.least_packets) return false;
  raise(run.least);
  return true;
}

void DelayModel::raise(Duration base) noexcept {
  base_ = base;
  over_limit_ = over_calm_ = {};
}

}  // namespace uet::cc
