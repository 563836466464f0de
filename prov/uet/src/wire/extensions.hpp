// What we add to UET, in vendor code points and free fields. uet-protocol(7) gives the reasons.
#pragma once

#include "wire/pds.hpp"
#include "wire/ses.hpp"

namespace uet::wire {

inline constexpr std::uint8_t kExtensionVersion = 1;

/// Any payload length fits UET's 14 bits.
inline constexpr std::size_t kMaxPacketSize = 16'376;

/// Ends every request that has `kSyn`.
struct Opening {
  static constexpr std::size_t kSize = 24;
  static constexpr Field<0, 8, std::uint8_t> kVersion{};
  static constexpr Flag<15> kOrdered{};
  static constexpr Field<16, 16, std::uint16_t> kListeningPort{};
  static constexpr Field<32, 32, std::uint32_t> kFlow{};
  static constexpr Field<64, 64, std::uint64_t> kIncarnation{};
  static constexpr Field<128, 64, std::uint64_t> kOldestSequence{};
};

/// A request with `kSyn` has nothing to clear. Its sender's port goes there, since trimming cuts off the trailer.
inline constexpr Field<16, 16, std::uint16_t> kSynListeningPort{};
/// A clear request, a challenge and an echo give their sender's port, since they may reach a process that lacks it.
inline constexpr Field<16, 16, std::uint16_t> kControlListeningPort{};
/// A challenge or an echo belongs to no PDC.
inline constexpr Field<32, 64, std::uint64_t> kToken{};
/// A credit names the `kCccId` that it answers.
inline constexpr Field<120, 8, std::uint8_t> kCreditCccId{};

/// The standard request, with the fields that we have no other use for renamed.
struct MessageHeader : StandardRequest {
  static constexpr auto kSequence = kInitiator;
  static constexpr auto kMessageOffsetHigh = kGeneration;
  static constexpr Field<72, 8, std::uint8_t> kRequestLengthHigh{};
  static constexpr Flag<64> kMatchComplete{};
  static constexpr Flag<65> kBarrier{};
  /// The resource index at which the payload of a rendezvous is read.
  static constexpr std::uint16_t kRendezvousIndex = 0xFFF;
};

/// An ACK_CC may follow. Then come `kLength` bytes of records, each a MessageHeader with its payload, and padding.
struct BundleHeader : SmallRequest {
  static constexpr Field<96, 8, std::uint8_t> kBundleVersion{};
  static constexpr Flag<111> kHasAck{};
};

}  // namespace uet::wire
