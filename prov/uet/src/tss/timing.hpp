// The fixed times of sessions.
#pragma once

#include "pds/timing.hpp"

namespace uet::tss {

/// How often keys are read again, and idle sessions looked for.
inline constexpr Duration kReviewInterval = 1s;
/// A question is repeated after as long as it has been unanswered, but no sooner than this.
inline constexpr Duration kShortestGreetingWait = 2ms;
/// An answer is taken, and packets wait for it, this long.
inline constexpr Duration kOpeningLifetime = 5s;
/// After this much silence we ask whether the peer still has the session.
inline constexpr Duration kSuspiciousSilence = 10ms;
/// We send only in a session whose peer has been heard this recently, which it therefore cannot have forgotten.
inline constexpr Duration kLongestSilence = 20s;
inline constexpr Duration kIdleSessionLifetime = 30s;
/// A session is replaced at this age, and dropped at twice that. Clocks cannot drift far apart meanwhile.
inline constexpr Duration kRenewalAge = 1h;

/// The epoch is the sender's time since the session began, in this unit.
inline constexpr Duration kEpochLength = 1s;
/// PDS tells a late opening from a new one only for a packet's lifetime, so nobody may keep a packet for longer.
inline constexpr Duration kOldestPacket = 20s;
static_assert(kOpeningLifetime + kOldestPacket + 2 * kEpochLength < pds::kPacketLifetime);
static_assert(2 * kRenewalAge / kEpochLength <= UINT16_MAX);

}  // namespace uet::tss
