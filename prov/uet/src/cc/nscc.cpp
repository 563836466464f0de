#include "cc/nscc.hpp"

#include <cmath>
#include <utility>

namespace uet::cc {
namespace {

constexpr double kWindowsPerBdp = 1.5;
/// The first window when the fabric has not been described.
constexpr double kFirstWindow = 72 * kKiB;
/// More than this, waiting in the hosts, only falls out of their caches.
constexpr double kMostHostSlack = 1.5 * kMiB;
constexpr double kLeastWindowInPackets = 1.0 / 16;
constexpr double kPacedBelowPackets = 4;
constexpr Duration kLongestPacingGap = 8ms;

// Growth in a round trip, as a share of the geometric mean of the window and a packet.
constexpr double kFairGain = 0.07;
constexpr double kProportionalGain = 0.15;
// Growth in a round trip while there is no queue, as a share of the window. It doubles with each such round.
constexpr double kLeastFastGain = 1.0 / 8;
constexpr double kMostFastGain = 1;
constexpr double kFirstGainOnLongPath = 6;
constexpr Duration kLongPath = 2ms;
/// A sender that wakes this late may catch up.
constexpr Duration kPacingSlack = 250us;

constexpr double kGamma = 0.8;
constexpr double kLargestCut = 0.5;
constexpr double kFullCutPackets = 2;
constexpr int kRoundsPerDrain = 16;
constexpr int kAdaptAboveTargets = 4;

// Shares of the ACKs that are marked, and what one ACK may count for in that.
constexpr double kNegligibleShare = 0.001;
constexpr double kMarksOfCalm = 0.1;
constexpr double kMarksOfManyPaths = 0.3;
constexpr double kMostMarkWeight = 0.25;
constexpr double kCutForMarks = 0.15;
constexpr int kRoundsThatASignalCounts = 16;

/// Less than this may be the link's own loss.
constexpr double kHeavyLoss = 1.0 / 16;
// A small window that loses this much shares a queue with many others.
constexpr double kCrowdedBelowPackets = 32;
constexpr double kCrowdedLoss = 0.12;
constexpr double kLatelyPackets = 64;

constexpr Duration kFastRtt = 150us;
constexpr Duration kCutMemory = 20ms;
constexpr double kBdpMemory = 0.75;
constexpr double kPenaltyUnit = 1.0 / 128;
constexpr Duration kPenaltyMemory = 50ms;

}  // namespace

Nscc::Nscc(const Settings& settings, std::size_t packet_size) noexcept
    : packet_size_{static_cast<double>(packet_size)},
      highest_ceiling_{static_cast<double>(settings.max_window)},
      host_slack_{std::min(static_cast<double>(settings.receive_capacity), kMostHostSlack)},
      configured_bdp_{static_cast<double>(settings.link_rate) / 8 * Seconds{settings.base_rtt}.count()},
      delays_{settings.base_rtt} {
  if (configured_bdp_ > 0) highest_ceiling_ = std::min(highest_ceiling_, kWindowsPerBdp * configured_bdp_);
  highest_ceiling_ = std::max(highest_ceiling_, packet_size_);
  ceiling_ = ceiling_for(configured_bdp_);
  window_ = configured_bdp_ > 0 ? ceiling_ : std::min(ceiling_, kFirstWindow);
  begin_round();
}

Time Nscc::paced_send() const noexcept {
  if (has_whole_room()) return start_.next_send;
  if (static_cast<double>(in_flight_) >= window_ || packets() >= kPacedBelowPackets) return kNever;
  const Seconds gap = std::min(latest_rtt_, delays_.limit()) * (last_size_ / window_);
  return last_send_ + std::min(kLongestPacingGap, std::chrono::ceil<Duration>(gap));
}

bool Nscc::way_is_fast(Time now) const noexcept {
  return standing_rtt_ < kFastRtt && now - last_cut_ > kCutMemory && !switches_signal();
}

void Nscc::on_send(std::size_t size, Time now) noexcept {
  in_flight_ += size;
  last_send_ = now;
  last_size_ = static_cast<double>(size);
  if (now < start_.paced_until) {
    const Seconds gap = delays_.base() * (last_size_ / (2 * window_));
    start_.next_send = std::max(start_.next_send, now - kPacingSlack) + std::chrono::ceil<Duration>(gap);
  }
  round_.most_in_flight = std::max(round_.most_in_flight, in_flight_);
}

void Nscc::on_ack(const Feedback& feedback, Time now) noexcept {
  obey_receiver(feedback, now);
  if (feedback.size == 0) return;
  on_withdrawal(feedback.size);
  const auto size = static_cast<double>(feedback.size);
  delays_.on_overtaking(feedback.lateness, now);
  if (feedback.rtt) {
    if (latest_rtt_ == 0ns && *feedback.rtt > kLongPath && fast_gain_ > 0 && configured_bdp_ == 0) {
      fast_gain_ = kFirstGainOnLongPath;
      start_.paced_until = now + *feedback.rtt;
    }
    latest_rtt_ = *feedback.rtt;
    if (delays_.add(latest_rtt_, packets(), now)) fast_gain_ = kMostFastGain;
  }
  if (feedback.marked) signalling_rounds_ = kRoundsThatASignalCounts;
  if (feedback.marked || marked_share_ > kNegligibleShare) {
    marked_share_ += std::min(kMostMarkWeight, size / window_) * ((feedback.marked ? 1 : 0) - marked_share_);
  }
  period_.delivered += size;
  count_lately(size, false);
  quick_adapt(feedback.marked && latest_rtt_ > delays_.base() + kAdaptAboveTargets * delays_.marked_target(), now);
  if (feedback.sent < last_cut_) return;

  round_.delivered += size;
  round_.first_feedback = std::min(round_.first_feedback, now);
  round_.last_sent = feedback.sent;
  if (feedback.rtt) {
    round_.least_rtt = std::min(round_.least_rtt, latest_rtt_);
    round_.rtt_sum += latest_rtt_;
    ++round_.samples;
  }
  if (feedback.marked) {
    on_mark(now);
  } else if (feedback.penalty == 0 && window_was_filled()) {
    increase(size);
  }
  end_round_if_complete(now);
}

void Nscc::on_loss(std::size_t size, Time sent, Time now) noexcept {
  count_lately(static_cast<double>(size), true);
  const bool crowded =
      packets() < kCrowdedBelowPackets && lately_lost_ > std::max(2 * packet_size_, kCrowdedLoss * lately_settled_);
  if (crowded) delays_.doubt(now);
  if (!note_loss(size, sent, now)) return;
  // Emptying our part of the queue costs no throughput, and where there is none, the loss was not our doing.
  const Duration queued = std::min(standing_rtt_, latest_rtt_);
  const Duration aim =
      rounds_since_drain_ >= kRoundsPerDrain ? delays_.drained() : std::max(delays_.drained(), delays_.calm());
  if (queued > std::max(aim, delays_.calm())) {
    if (aim == delays_.drained()) rounds_since_drain_ = 0;
    return cut_to(window_ * std::max(kLargestCut, Seconds{aim} / queued), now);
  }
  window_ = std::max(window_ - static_cast<double>(size), std::min(window_, packet_size_));
  end_round_if_complete(now);
}

void Nscc::on_silence(std::size_t size) noexcept {
  on_withdrawal(size);
  if (latest_rtt_ > 0ns) window_ = std::max(window_ - static_cast<double>(size), std::min(window_, packet_size_));
}

void Nscc::on_trim(std::size_t size, Time sent, Time now) noexcept {
  signalling_rounds_ = kRoundsThatASignalCounts;
  // A flow of which nothing has arrived has no other measure.
  if (latest_rtt_ == 0ns) latest_rtt_ = now - sent;
  if (!note_loss(size, sent, now)) return;
  fast_gain_ = 0;
  round_.marked = true;
  window_ =
      std::max({window_ - static_cast<double>(size), window_ * kLargestCut, kLeastWindowInPackets * packet_size_});
  end_round_if_complete(now);
}

/// What the way does not hold must fit the receiver's buffer, or a pause there would lose packets.
double Nscc::ceiling_for(double bdp) const noexcept {
  return std::clamp(host_slack_ + 2 * bdp, packet_size_, highest_ceiling_);
}

bool Nscc::is_calm(Duration rtt) const noexcept {
  constexpr int kTargetsPerCalm = 8;
  if (marked_share_ > kMarksOfCalm) return false;
  return rtt <= (switches_signal() ? delays_.base() + delays_.marked_target() / kTargetsPerCalm : delays_.calm());
}

/// A window that is not used proves nothing, so it does not grow.
bool Nscc::window_was_filled() const noexcept {
  return static_cast<double>(std::max(round_.most_in_flight, most_in_flight_before_)) + packet_size_ >
         std::min(window_, round_.first_window) / 2;
}

bool Nscc::round_lost_much() const noexcept { return round_.lost > std::max(2 * packet_size_, kHeavyLoss * window_); }

void Nscc::obey_receiver(const Feedback& feedback, Time now) noexcept {
  if (feedback.penalty > 0) {
    if (now >= penalized_until_) saved_window_ = window_;
    penalized_until_ = now + kPenaltyMemory;
    fast_gain_ = 0;
    const double penalty = feedback.penalty * kPenaltyUnit * static_cast<double>(feedback.size);
    const auto used = static_cast<double>(std::max(round_.most_in_flight, most_in_flight_before_));
    window_ = std::min(window_, std::max(packet_size_, std::min(window_, used) - penalty));
  } else if (feedback.restore) {
    window_ = std::clamp(std::exchange(saved_window_, 0), window_, std::max(window_, ceiling_));
  }
}

/// Sets the window to what was really delivered, so that an incast settles in about two round trips.
void Nscc::quick_adapt(bool extreme_delay, Time now) noexcept {
  const bool first = period_.end == kNever;
  if (!first && now < period_.end) return;
  const bool overwhelmed = period_.lost > std::max(period_.delivered, 2 * packet_size_) ||
                           (extreme_delay && window_was_filled() && period_.delivered < window_ / 2);
  const double achieved = std::max(period_.delivered, packet_size_);
  if (!first && overwhelmed && achieved < window_) cut_to(achieved, now);
  period_ = {.end = now + std::max(delays_.base() + delays_.marked_target(), std::min(latest_rtt_, delays_.limit()))};
}

void Nscc::increase(double size) noexcept {
  const Duration standing = std::min(round_.least_rtt, latest_rtt_);
  if (standing > delays_.limit()) return;
  const Duration target = switches_signal() ? delays_.marked_target() : delays_.limit() - delays_.base();
  const Duration delay = latest_rtt_ - delays_.base();
  const double spare = delay < target ? 1 - Seconds{delay} / target : 0;
  double gain = (kFairGain + kProportionalGain * std::min(1.0, spare)) / std::min(packets(), std::sqrt(packets()));
  if (is_calm(standing) && latest_rtt_ <= delays_.limit() && !round_lost_much()) gain = std::max(gain, fast_gain_);
  window_ = std::min(window_ + gain * std::min(size, window_), ceiling_);
}

/// A few marks without delay mean that one path is filling, which is for path selection to answer.
void Nscc::on_mark(Time now) noexcept {
  round_.marked = true;
  fast_gain_ = 0;
  if (marked_share_ < kMarksOfManyPaths) return;
  const Duration delay = latest_rtt_ - delays_.base();
  const Duration target = delays_.marked_target();
  const double excess = delay > target ? std::min(kLargestCut, kGamma * (1 - Seconds{target} / delay)) : 0;
  const double factor =
      1 - marked_share_ * std::max(excess * std::min(1.0, packets() / kPacedBelowPackets), kCutForMarks);
  cut_to(window_ * factor, now);
}

void Nscc::count_lately(double size, bool lost) noexcept {
  const double kept = std::max(0.0, 1 - size / (kLatelyPackets * packet_size_));
  // A share left to fade for ever would end as a denormal number, with which arithmetic is slow.
  lately_lost_ = (lately_lost_ > 1 ? kept * lately_lost_ : 0) + (lost ? size : 0);
  lately_settled_ = kept * lately_settled_ + size;
}

/// False if the packet left before the last cut, which has answered for it.
bool Nscc::note_loss(std::size_t size, Time sent, Time now) noexcept {
  on_withdrawal(size);
  saved_window_ = 0;
  period_.lost += static_cast<double>(size);
  quick_adapt(false, now);
  if (sent < last_cut_) return false;
  round_.lost += static_cast<double>(size);
  round_.last_sent = sent;
  return true;
}

void Nscc::end_round_if_complete(Time now) noexcept {
  const double settled = round_.delivered + round_.lost;
  const double whole = std::min(window_, static_cast<double>(round_.most_in_flight));
  if (settled == 0 || (in_flight_ > 0 && settled < whole)) return;
  // Small messages that go one at a time are not worth a round each.
  if (settled < packet_size_ / 2 && window_ > packet_size_) return;
  if (round_.samples > 0) standing_rtt_ = round_.least_rtt;
  const Seconds length = std::max(now - std::min(round_.last_sent, round_.first_feedback), 1ns);
  bdp_ = std::max(kBdpMemory * bdp_, round_.delivered * std::min(1.0, delays_.base() / length));
  ceiling_ = ceiling_for(std::max(bdp_, configured_bdp_));
  window_ = std::min(window_, ceiling_);
  signalling_rounds_ = std::max(0, signalling_rounds_ - 1);
  rounds_since_drain_ = std::min(kRoundsPerDrain, rounds_since_drain_ + 1);

  // The least would let a large window off: its own burst makes the queue that the others meet.
  const Seconds typical = round_.rtt_sum / std::max(round_.samples, 1);
  if (typical > delays_.limit()) {
    rounds_since_drain_ = 0;
    // The smaller a window the less it gives up, which evens out the shares of a crowd.
    const double to_drain = (1 - delays_.drained() / typical) * std::min(1.0, packets() / kFullCutPackets);
    const double factor = std::max(kLargestCut, 1 - std::max(to_drain, kGamma * (1 - delays_.limit() / typical)));
    // A sender that hardly uses its window has not made the queue.
    const double used = factor * std::min(window_, static_cast<double>(round_.most_in_flight));
    return cut_to(window_was_filled() ? factor * window_ : std::max(used, std::min(window_, kFirstWindow)), now);
  }
  if (!is_calm(standing_rtt_) || round_.marked || round_lost_much()) {
    fast_gain_ = 0;
  } else if (window_was_filled()) {
    fast_gain_ = std::clamp(2 * fast_gain_, kLeastFastGain, kMostFastGain);
  }
  begin_round();
}

void Nscc::cut_to(double window, Time now) noexcept {
  window_ = std::max(window, kLeastWindowInPackets * packet_size_);
  saved_window_ = 0;
  fast_gain_ = 0;
  last_cut_ = now;
  // It describes the window that we have just given up.
  standing_rtt_ = std::min(standing_rtt_, delays_.drained());
  begin_round();
}

void Nscc::begin_round() noexcept {
  most_in_flight_before_ = round_.most_in_flight;
  round_ = {.first_window = window_, .most_in_flight = in_flight_};
}

}  // namespace uet::cc
