#include "cc/path_selector.hpp"

namespace uet::cc {
namespace {

constexpr std::size_t kEarningsKept = 64;
constexpr unsigned kPicksPerTrial = 8;
/// Paths count as equal if they differ by less than this share of the round trip.
constexpr int kRoundTripsPerTolerance = 4;
/// The values that share a path each learn of its queue alone, so each must rest for longer than that lasts.
constexpr int kRestPerLateness = 8;
constexpr Duration kLongestRest = 200ms;
constexpr int kMostFailures = 8;
constexpr int kFailuresPerTimeout = 2;

}  // namespace

PathSelector::PathSelector(unsigned count, bool sprays, std::uint64_t random)
    : paths_(count), earned_(sprays ? kEarningsKept : 0), turn_{random % count}, sprays_{sprays} {}

net::Entropy PathSelector::pick(Time now) noexcept {
  if (!sprays_) return now >= paths_[turn_].rests_until ? static_cast<net::Entropy>(turn_) : next_in_turn(now);
  while (!earned_.empty() && now < path(earned_.front().entropy).rests_until) earned_.pop_front();
  return earned_.empty() || ++picks_ % kPicksPerTrial == 0 ? next_in_turn(now) : earned_.front().entropy;
}

net::Entropy PathSelector::pick_for_lone_packet(Time now) noexcept {
  return sprays_ && now >= path(net::Entropy::kQuickest).rests_until ? net::Entropy::kQuickest : pick(now);
}

void PathSelector::on_send(std::size_t size) noexcept {
  for (; !earned_.empty() && size >= earned_.front().size; earned_.pop_front()) size -= earned_.front().size;
  if (!earned_.empty()) earned_.front().size -= static_cast<std::uint32_t>(size);
}

void PathSelector::on_arrival(net::Entropy entropy, std::size_t size, Duration lateness, Duration rtt,
                              Time now) noexcept {
  if (!sprays_) return;
  Path& taken = path(entropy);
  taken.failures = 0;
  if (lateness > rtt / kRoundTripsPerTolerance) {
    taken.rests_until = std::max(taken.rests_until, now + std::min(kRestPerLateness * lateness, kLongestRest));
  } else if (!earned_.empty() && earned_.back().entropy == entropy && earned_.back().size < net::kMaxBurstBytes) {
    earned_.back().size += static_cast<std::uint32_t>(size);
  } else if (now >= taken.rests_until) {
    earned_.push_back({entropy, static_cast<std::uint32_t>(size)});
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
