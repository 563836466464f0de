#include "cc/path_selector.hpp"

namespace uet::cc {
namespace {

constexpr std::size_t kEarningsKept = 64;
constexpr unsigned kPicksPerTrial = 8;
constexpr unsigned kEarlyArrivalsPerBonus = 4;
/// Spreads the trials evenly but with no period, which could fall on the same burst of every round.
constexpr std::uint32_t kGoldenStep = 0x9E37'79B9;
constexpr Duration kLongestRest = 200ms;
/// Longer rests also take good paths out after a passing queue, and their packets then go to a bad one.
constexpr int kLatenessPerRest = 4;
constexpr int kMostFailures = 8;
constexpr int kFailuresPerTimeout = 2;

}  // namespace

PathSelector::PathSelector(unsigned count, bool sprays, std::uint64_t random)
    : paths_(count), earned_(sprays ? kEarningsKept : 0), turn_{random % count}, sprays_{sprays} {}

net::Entropy PathSelector::pick(Time now) noexcept {
  if (!sprays_) return now >= paths_[turn_].rests_until ? static_cast<net::Entropy>(turn_) : next_in_turn(now);
  while (!earned_.empty()) {
    const net::Entropy oldest = earned_.front();
    earned_.pop_front();
    if (now < path(oldest).rests_until) continue;
    trial_phase_ += kGoldenStep;
    if (trial_phase_ >= UINT32_MAX / kPicksPerTrial) return oldest;
    break;
  }
  return next_in_turn(now);
}

void PathSelector::on_arrival(net::Entropy entropy, bool leads, Time sent, Duration rtt, Time now) noexcept {
  Path& taken = path(entropy);
  taken.failures = 0;
  taken.newest_sent = std::max(taken.newest_sent, sent);
  newest_in_ack_ = std::max(newest_in_ack_, sent);
  if (!leads || !sprays_) return;
  // Any stricter, and all bursts would flock to the emptiest path, and then on to the next.
  if (lateness(sent) > rtt) {
    taken.rests_until = std::max(taken.rests_until, now + std::min(lateness(sent) / kLatenessPerRest, kLongestRest));
  } else if (now >= taken.rests_until) {
    earned_.push_back(entropy);
    // Otherwise a path that few entropy values hash to would stay half empty, and the others would overflow.
    if (now - sent < rtt / 2 && ++early_arrivals_ % kEarlyArrivalsPerBonus == 0) earned_.push_back(entropy);
  }
}

void PathSelector::on_congestion(net::Entropy entropy, Duration rtt, Time now) noexcept {
  if (sprays_) path(entropy).rests_until = std::max(path(entropy).rests_until, now + rtt);
}

void PathSelector::on_loss(net::Entropy entropy, Duration rtt, Time now) noexcept {
  if (sprays_) fail(entropy, 1, rtt, now);
}

void PathSelector::on_timeout(net::Entropy entropy, Duration rtt, Time now) noexcept {
  fail(entropy, kFailuresPerTimeout, rtt, now);
}

/// If all rest, the one that is nearest to its return.
net::Entropy PathSelector::next_in_turn(Time now) noexcept {
  std::size_t soonest = (turn_ + 1) % paths_.size();
  for (std::size_t step = 2; step <= paths_.size() && now < paths_[soonest].rests_until; ++step) {
    const std::size_t next = (turn_ + step) % paths_.size();
    if (paths_[next].rests_until < paths_[soonest].rests_until) soonest = next;
  }
  turn_ = soonest;
  return static_cast<net::Entropy>(turn_);
}

/// Each failure in a row makes the rest four times as long. The packets of one burst fail as one.
void PathSelector::fail(net::Entropy entropy, int failures, Duration rtt, Time now) noexcept {
  Path& failed = path(entropy);
  if (failed.failures > 0 && now < failed.rests_until) return;
  failed.failures = std::min(failed.failures + failures, kMostFailures);
  failed.rests_until = now + std::min(kLongestRest, rtt * (1 << 2 * (failed.failures - 1)));
}

}  // namespace uet::cc
