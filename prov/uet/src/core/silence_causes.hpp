// The status with which the work for a silent peer ends.
#pragma once

#include "core/context.hpp"

namespace uet::core {

/// What the network has said of `peer` within the last `silence`. Without its word that is a plain timeout.
inline ses::Status cause_of_silence(const Context& context, const net::Address& peer, Duration silence) noexcept {
  const net::Refusals refusals = context.out.sink().refusals(peer);
  const auto newest = std::ranges::min_element(refusals, {}, &net::Refusal::age);
  if (newest == refusals.end() || newest->age > silence) return ses::Status::kPeerTimeout;
  return newest->cause == net::Refusal::Cause::kClosedPort ? ses::Status::kNoListener : ses::Status::kUnreachable;
}

/// The same for a peer that has timed out. A closed port counts only if it was reported lately, since the peer may have
/// started meanwhile. But a Linux router without a route answers only the first few packets of a steady sender.
inline ses::Status cause_at_timeout(const Context& context, const net::Address& peer) noexcept {
  constexpr Duration kLateness = 1s;
  constexpr Duration kLongestGapInRefusals = 3s;
  const Duration timeout = context.config.peer_timeout;
  if (cause_of_silence(context, peer, timeout + kLateness) == ses::Status::kUnreachable)
    return ses::Status::kUnreachable;
  return cause_of_silence(context, peer, std::clamp(kLongestGapInRefusals, timeout / 2, timeout));
}

/// The same for a sender. `answered_others(within)` tells whether other packets got through that recently.
ses::Status cause_at_send_timeout(const Context& context, const net::Address& peer, auto answered_others) noexcept {
  if (answered_others(context.config.peer_timeout / 2)) return ses::Status::kLargePacketsLost;
  return cause_at_timeout(context, peer);
}

}  // namespace uet::core
