#include "cc/credit_pacer.hpp"

namespace uet::cc {
namespace {

/// Of the link, which leaves room for control packets and lets a queue drain.
constexpr double kGivenRateShare = 0.99;
/// A pacer that was not running makes up for this much at most, since the link cannot.
constexpr Duration kLongestArrears = 250us;

// Bytes per second, for a link whose rate must be found.
constexpr double kFirstRate = 10e9 / 8;
constexpr double kLeastRate = 50e6 / 8;
constexpr Duration kLeastPeriod = 2ms;
constexpr unsigned kLeastPacketsPerPeriod = 64;
constexpr double kToleratedLoss = 0.04;
constexpr double kMostBackgroundLoss = 0.3;
constexpr double kBackgroundMemory = 0.995;
constexpr int kCutsThatShouldHelp = 3;
constexpr double kRateAfterLoss = 0.97;
constexpr double kLeastStep = 0.01;
constexpr double kKeptUp = 0.8;

}  // namespace

CreditPacer::CreditPacer(const Settings& settings) noexcept
    : rate_is_given_{settings.link_rate > 0},
      rate_{rate_is_given_ ? kGivenRateShare * static_cast<double>(settings.link_rate) / 8 : kFirstRate} {}

void CreditPacer::on_demand(Claimant& claimant, CreditTotal total, Time now) noexcept {
  claimant.ledger.on_demand(total);
  if (claimant.is_linked() || claimant.ledger.owed() < kLeastGrant) return;
  if (waiting_.empty()) next_grant_ = std::max(next_grant_, now);
  waiting_.push_back(claimant);
}

void CreditPacer::on_arrival(std::size_t size, bool after_loss, Time now) noexcept {
  quantum_ = std::max(quantum_, kPacketsPerGrant * size / CreditTotal::kUnit * CreditTotal::kUnit);
  if (rate_is_given_) return;
  period_.arrived += size;
  period_.losses += after_loss ? 1 : 0;
  if (++period_.packets < kLeastPacketsPerPeriod || now - period_.began < kLeastPeriod) return;
  adapt_rate(now - period_.began);
  period_ = {.began = now};
}

void CreditPacer::advance(Time now) noexcept {
  if (waiting_.empty()) return;
  next_grant_ = std::max(next_grant_, now - kLongestArrears);
  while (!waiting_.empty() && next_grant_ <= now) {
    Claimant& claimant = waiting_.front();
    waiting_.pop_front();
    const auto arrears = static_cast<std::size_t>(rate_ * Seconds{now - next_grant_}.count()) / quantum_;
    const std::size_t grant = std::min(claimant.ledger.owed(), quantum_ * (waiting_.empty() ? 1 + arrears : 1));
    claimant.ledger.give(grant);
    claimant.send_credit(now);
    period_.granted += grant;
    next_grant_ += std::chrono::ceil<Duration>(Seconds{static_cast<double>(grant) / rate_});
    if (claimant.ledger.owed() >= kLeastGrant) waiting_.push_back(claimant);
  }
}

/// Loss shows that the link carries no more than what came. Otherwise the rate rises, ever faster, while it is used.
void CreditPacer::adapt_rate(Seconds length) noexcept {
  const double allowed = rate_ * length.count();
  const double loss = static_cast<double>(period_.losses) / period_.packets;
  background_loss_ *= kBackgroundMemory;
  cuts_in_a_row_ = loss > kToleratedLoss + 2 * background_loss_ ? cuts_in_a_row_ + 1 : 0;
  if (cuts_in_a_row_ > kCutsThatShouldHelp && loss < kMostBackgroundLoss) {
    background_loss_ = loss;
  } else if (cuts_in_a_row_ > 0) {
    const double share = std::clamp(static_cast<double>(period_.arrived) / allowed, 0.5, 1.0);
    // Senders that had little to send say nothing of the link.
    if (static_cast<double>(period_.granted) > allowed / 2)
      rate_ = std::max(kLeastRate, rate_ * share * kRateAfterLoss);
    step_ = kLeastStep;
  } else if (static_cast<double>(std::min(period_.granted, period_.arrived)) >=
             (kKeptUp - background_loss_) * allowed) {
    rate_ *= 1 + step_;
    step_ = std::min(1.0, 2 * step_);
  }
}

}  // namespace uet::cc
