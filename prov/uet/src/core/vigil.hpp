#pragma once

#include "net/packet.hpp"
#include "ses/status.hpp"

namespace uet::core {

/// What the network has said of `peer` within the last `silence`. Without its word that is a plain timeout.
inline ses::Status cause_of_silence(net::PacketSink& network, const net::Address& peer, Duration silence) noexcept {
  const net::Refusals refusals = network.refusals(peer);
  const auto newest = std::ranges::min_element(refusals, {}, &net::Refusal::age);
  if (newest == refusals.end() || newest->age > silence) return ses::Status::kPeerTimeout;
  return newest->cause == net::Refusal::Cause::kClosedPort ? ses::Status::kNoListener : ses::Status::kUnreachable;
}

/// The same for a peer that has timed out. A closed port counts only if it was reported lately, since the peer may have
/// started meanwhile. But a Linux router without a route answers only the first few packets of a steady sender.
inline ses::Status cause_at_timeout(net::PacketSink& network, const net::Address& peer, Duration timeout) noexcept {
  constexpr Duration kLateness = 1s;
  constexpr Duration kLongestGapInRefusals = 3s;
  if (cause_of_silence(network, peer, timeout + kLateness) == ses::Status::kUnreachable)
    return ses::Status::kUnreachable;
  return cause_of_silence(network, peer, std::clamp(kLongestGapInRefusals, timeout / 2, timeout));
}

/// Tells a peer that has gone from one that is only silent. It has gone if its host has refused a packet of ours since
/// we last heard it, and it then leaves a question unanswered.
class Vigil {
 public:
  enum class Finding : std::uint8_t { kNothing, kLongSilence, kAskAgain, kGone };

  explicit Vigil(Time now) noexcept : last_heard_{now} {}

  void on_heard(Time arrival) noexcept { last_heard_ = std::max(last_heard_, arrival); }
  Duration silence(Time now) const noexcept { return now - last_heard_; }

  /// Nothing waits for the peer.
  void rest() noexcept {
    next_look_ = kNever;
    asked_ = {};
  }
  Time deadline() const noexcept { return next_look_; }

  /// `refused(within)` tells whether a packet was refused that recently. With `leisure` it is asked ever more seldom.
  Finding advance(Time now, bool leisure, auto refused) noexcept {
    if (next_look_ == kNever) {
      waiting_since_ = now;
      next_look_ = now + kLookInterval;
    }
    if (now < next_look_) [[likely]]
      return Finding::kNothing;
    if (silence(now) < kSuspiciousSilence) {
      next_look_ = last_heard_ + kSuspiciousSilence;
      return Finding::kNothing;
    }
    if (asked_ > last_heard_) return Finding::kGone;

    next_look_ = now + kLookInterval;
    if (refused(silence(now) + kOvertaking)) {
      asked_ = now;
      return Finding::kAskAgain;
    }
    if (leisure) {
      next_look_ += silence(now) / 2;
    } else if (const Time since = std::max(last_heard_, waiting_since_); now - since >= kLongSilence && since > told_) {
      told_ = now;
      return Finding::kLongSilence;
    }
    return Finding::kNothing;
  }

 private:
  static constexpr Duration kSuspiciousSilence = 500ms;
  static constexpr Duration kLookInterval = 250ms;
  static constexpr Duration kLongSilence = 5s;
  /// By this much a refusal may arrive ahead of the peer's last packets.
  static constexpr Duration kOvertaking = 100ms;

  Time last_heard_;
  Time waiting_since_;
  Time next_look_ = kNever;
  Time asked_;
  Time told_;
};

}  // namespace uet::core
