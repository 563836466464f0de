// The protocol's fixed times.
#pragma once

#include <algorithm>

#include "util/time.hpp"

namespace uet::pds {

/// The unit of the time that an ACK says it was delayed.
inline constexpr Duration kServiceTimeUnit = 128ns;
/// How long an ACK usually waits for more packets, or for a reply to ride with.
inline constexpr Duration kAckDelay = 100us;
/// The same for a lone message, if the application is apt to send to its source by then.
inline constexpr Duration kLongestAckDelay = 400us;
/// The same when the sender asked for it: enough for an application that replies at once.
inline constexpr Duration kReplyGrace = 5us;
inline constexpr Duration kMinRetransmitTimeout = 1ms;
/// Where switches trim, silence nearly always means a peer that is not running.
inline constexpr Duration kMinSilenceWithTrimming = 50ms;
/// No packet lives longer in the network. A closed PDC is remembered this long.
inline constexpr Duration kPacketLifetime = 30s;
/// How long a close is repeated to a peer that does not answer.
inline constexpr Duration kFarewellTime = 250ms;

/// How often a peer is asked whether it lives, while something waits for it and nothing else is sent.
constexpr Duration keep_alive_interval(Duration peer_timeout) noexcept {
  return std::min<Duration>(400ms, peer_timeout / 16);
}

/// The wait before the next attempt. It grows with the `silence`, so an outage is overstayed by a quarter at most.
constexpr Duration backoff(Duration shortest, Duration silence) noexcept {
  return std::max(shortest, std::min<Duration>(silence / 4, 1s));
}

}  // namespace uet::pds
