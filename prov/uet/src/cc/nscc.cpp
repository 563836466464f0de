#include "cc/nscc.hpp"

#include <algorithm>

namespace uet::cc {
namespace {

constexpr double kWindowsPerBdp = 1.5;
constexpr double kReferenceBdp = 150'000;
constexpr double kProportionalGain = 4;
constexpr double kFairGain = 5;
constexpr double kPeriodicGain = 0.15;
constexpr double kFastGain = 0.25;
constexpr double kGamma = 0.8;
constexpr double kLargestCut = 0.5;
constexpr double kDelayGain = 0.0125;
constexpr double kAdaptBelowShare = 1.0 / 8;
constexpr int kAdaptAboveTargets = 4;
constexpr double kPacketsPerGrowth = 8;
// "No queue" is 1 us against a target of 12; hosts jitter in proportion.
constexpr int kTargetsPerNoQueue = 12;

}  // namespace

Nscc::Nscc(const Parameters& parameters, Time now) noexcept
    : packet_size_{static_cast<double>(parameters.packet_size)},
      max_window_{std::max(static_cast<double>(parameters.max_window), packet_size_)},
      scale_{max_window_ / kWindowsPerBdp / kReferenceBdp},
      target_delay_{parameters.round_trip},
      window_{max_window_},
      base_rtt_{Duration::max()},
      last_decrease_{now},
      last_growth_{now} {}

void Nscc::on_ack(std::size_t size, bool marked, std::optional<Duration> rtt, Time now) noexcept {
  on_withdrawal(size);
  const auto bytes = static_cast<double>(size);
  bytes_since_growth_ += bytes;
  achieved_ += bytes;
  if (!rtt) return;

  base_rtt_ = std::min(base_rtt_, *rtt);
  const Seconds delay = *rtt - base_rtt_;
  average_delay_ += kDelayGain * (delay - average_delay_);
  if (quick_adapt(marked, delay, now)) {
    pending_growth_ = 0;
    bytes_since_growth_ = 0;
    return;
  }

  // A mark without delay means that one path is filling, which is for path selection to answer.
  if (!marked) {
    increase(bytes, delay);
  } else if (delay >= target_delay_) {
    decrease(now);
  }
  apply_growth(now);
}

void Nscc::on_loss(std::size_t size) noexcept {
  on_withdrawal(size);
  set_window(window_ - static_cast<double>(size));
}

void Nscc::on_withdrawal(std::size_t size) noexcept {
  in_flight_ -= size;
  stale_bytes_ -= static_cast<double>(size);
}

bool Nscc::quick_adapt(bool marked, Seconds delay, Time now) noexcept {
  if (marked && stale_bytes_ > 0) return true;
  if (adapt_period_end_ && now < *adapt_period_end_) return false;

  const bool fires =
      adapt_period_end_ && achieved_ < kAdaptBelowShare * max_window_ && delay > kAdaptAboveTargets * target_delay_;
  if (fires) {
    set_window(achieved_);
    stale_bytes_ = static_cast<double>(in_flight_);
  }
  achieved_ = 0;
  adapt_period_end_ = now + base_rtt_ + target_delay_;
  return fires;
}

void Nscc::increase(double size, Seconds delay) noexcept {
  bytes_without_queue_ = delay < target_delay_ / kTargetsPerNoQueue ? bytes_without_queue_ + size : 0;
  if (bytes_without_queue_ > window_) {
    set_window(window_ + kFastGain * scale_ * size);
  } else if (delay < target_delay_) {
    pending_growth_ += kProportionalGain * scale_ * packet_size_ * size * (1 - delay / target_delay_);
  } else {
    pending_growth_ += kFairGain * scale_ * packet_size_ * size;
  }
}

void Nscc::decrease(Time now) noexcept {
  bytes_without_queue_ = 0;
  if (average_delay_ <= target_delay_ || now - last_decrease_ <= base_rtt_) return;
  last_decrease_ = now;
  set_window(window_ * std::max(kLargestCut, 1 - kGamma * (average_delay_ - target_delay_) / average_delay_));
}

void Nscc::apply_growth(Time now) noexcept {
  const bool period_over = now - last_growth_ > target_delay_;
  if (!period_over && bytes_since_growth_ <= kPacketsPerGrowth * packet_size_) return;
  set_window(window_ + pending_growth_ / window_ + (period_over ? kPeriodicGain * scale_ * packet_size_ : 0));
  pending_growth_ = 0;
  bytes_since_growth_ = 0;
  if (period_over) last_growth_ = now;
}

void Nscc::set_window(double window) noexcept { window_ = std::clamp(window, packet_size_, max_window_); }

}  // namespace uet::cc
