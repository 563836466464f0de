#pragma once

#include <boost/intrusive/list.hpp>

#include "cc/credit.hpp"
#include "cc/settings.hpp"

namespace uet::cc {

/// A sender, as the pacer knows it.
class Claimant : public boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  virtual ~Claimant() = default;
  /// Tells the sender what `ledger` has given.
  virtual void send_credit(Time now) noexcept = 0;

  CreditLedger ledger;
};

/// RCCC's receiver: it hands out credit to the senders in turn, at the rate of its own link.
class CreditPacer {
 public:
  /// A sender keeps at least twice this much in hand, so less is not worth a packet.
  static constexpr std::size_t kLeastGrant = 4 * kKiB;

  explicit CreditPacer(const Settings& settings) noexcept;

  void on_demand(Claimant& claimant, CreditTotal total, Time now) noexcept;
  /// A request came, `after_loss` if it is a resend.
  void on_arrival(std::size_t size, bool after_loss, Time now) noexcept;

  Time deadline() const noexcept { return waiting_.empty() ? kNever : next_grant_; }
  void advance(Time now) noexcept;

 private:
  static constexpr std::size_t kPacketsPerGrant = 4;

  using Seconds = std::chrono::duration<double>;
  struct Period {
    Time began;
    std::size_t granted = 0;
    std::size_t arrived = 0;
    unsigned packets = 0;
    unsigned losses = 0;
  };

  void adapt_rate(Seconds length) noexcept;

  boost::intrusive::list<Claimant, boost::intrusive::constant_time_size<false>> waiting_;
  bool rate_is_given_;
  double rate_;  ///< Bytes per second.
  double step_ = 1;
  /// The share of resends that cutting the rate did not lower.
  double background_loss_ = 0;
  int cuts_in_a_row_ = 0;
  std::size_t quantum_ = kPacketsPerGrant * kLeastGrant;
  Time next_grant_;
  Period period_;
};

}  // namespace uet::cc
