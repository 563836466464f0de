// The headers of UET's packet delivery sublayer.
#pragma once

#include "wire/header.hpp"
#include "wire/psn.hpp"

namespace uet::wire {

enum class PdcId : std::uint16_t { kNone = 0 };

enum class PdsType : std::uint8_t {
  kTss = 1,
  kRudRequest = 2,
  kRodRequest = 3,
  kRudiRequest = 4,
  kRudiResponse = 5,
  kUudRequest = 6,
  kAck = 7,
  kAckCc = 8,
  kAckCcx = 9,
  kNack = 10,
  kControl = 11,
  kNackCcx = 12,
  kRudCcRequest = 13,
  kRodCcRequest = 14,
};

constexpr bool carries_demand(PdsType type) noexcept {
  return type == PdsType::kRudCcRequest || type == PdsType::kRodCcRequest;
}
constexpr bool is_rod(PdsType type) noexcept { return type == PdsType::kRodRequest || type == PdsType::kRodCcRequest; }
constexpr bool is_pdc_request(PdsType type) noexcept {
  return type == PdsType::kRudRequest || is_rod(type) || carries_demand(type);
}

enum class NextHeader : std::uint8_t {
  kNone = 0,
  kSmallRequest = 1,
  kMediumRequest = 2,
  kStandardRequest = 3,
  kResponse = 4,
  kDataResponse = 5,
  kSmallDataResponse = 6,
};

/// How every PDS header starts, and the whole of a UUD header.
struct Prologue {
  static constexpr std::size_t kSize = 4;
  static constexpr Field<0, 5, PdsType> kType{};
  static constexpr Field<5, 4, NextHeader> kNextHeader{};
};

/// What the headers that belong to a PDC share.
struct PdcHeader : Prologue {
  static constexpr std::size_t kSize = 12;
  static constexpr Flag<11> kRetransmitted{};
  static constexpr Field<32, 32, Psn> kPsn{};
  static constexpr Field<64, 16, PdcId> kSourcePdc{};
  static constexpr Field<80, 16, PdcId> kDestinationPdc{};
};

/// What requests and control packets share. With `kSyn`, the last two fields replace `kDestinationPdc`.
struct ForwardHeader : PdcHeader {
  static constexpr Flag<12> kAckRequested{};
  static constexpr Flag<13> kSyn{};
  static constexpr Flag<83> kUseReservedPdc{};
  static constexpr Field<84, 12, std::uint16_t> kPsnOffset{};
};

struct Request : ForwardHeader {
  static constexpr Field<16, 16, std::int16_t> kClearPsnOffset{};
};

struct CcRequest : Request {
  static constexpr std::size_t kSize = 16;
  static constexpr Field<96, 8, std::uint8_t> kCccId{};
  static constexpr Field<104, 24, std::uint32_t> kCreditTarget{};
};

enum class AckRequest : std::uint8_t { kNothing = 0, kClear = 1, kClose = 2 };

/// `kPsn` is the cumulative PSN.
struct Ack : PdcHeader {
  static constexpr Flag<10> kMarked{};
  static constexpr Flag<12> kAnswersProbe{};
  static constexpr Field<13, 2, AckRequest> kRequest{};
  static constexpr Field<16, 16, std::int16_t> kAckPsnOffset{};
  static constexpr Field<16, 16, std::uint16_t> kProbeOpaque{};
};

enum class CcType : std::uint8_t { kNscc = 0, kCredit = 1 };

struct SelectiveAck : Ack {
  static constexpr int kBitmapBits = 64;
  static constexpr int kRangeUnit = 128;
  static constexpr Field<96, 4, CcType> kCcType{};
  static constexpr Field<104, 8, std::uint8_t> kMaxPsnRange{};
  static constexpr Field<112, 16, std::int16_t> kSackPsnOffset{};
  static constexpr Field<128, 64, std::uint64_t> kSackBitmap{};
};

struct AckCc : SelectiveAck {
  static constexpr std::size_t kSize = 32;
  static constexpr Field<192, 16, std::uint16_t> kServiceTime{};
  static constexpr Flag<208> kRestoreWindow{};
  static constexpr Field<209, 7, std::uint8_t> kWindowPenalty{};
  static constexpr Field<216, 24, std::uint32_t> kReceivedBytes{};
  static constexpr Field<192, 24, std::uint32_t> kCredit{};
  static constexpr Field<240, 16, std::uint16_t> kOutOfOrderCount{};
};

struct AckCcx : SelectiveAck {
  static constexpr std::size_t kSize = 40;
  static constexpr Field<192, 64, std::uint64_t> kStateHigh{};
  static constexpr Field<256, 64, std::uint64_t> kStateLow{};
};

enum class NackCode : std::uint8_t {
  kTrimmed = 0x01,
  kTrimmedLastHop = 0x02,
  kTrimmedAck = 0x03,
  kNoPdc = 0x04,
  kNoCcc = 0x05,
  kNoBitmap = 0x06,
  kNoPacketBuffer = 0x07,
  kNoResponseRoom = 0x08,
  kNoMessageState = 0x09,
  kNoResource = 0x0A,
  kOutOfWindow = 0x0B,
  kRodOutOfOrder = 0x0D,
  kUnknownPdc = 0x0E,
  kHeaderMismatch = 0x0F,
  kClosing = 0x10,
  kClosingInError = 0x11,
  kNotReceived = 0x12,
  kResponseLost = 0x13,
  kAckWithData = 0x14,
  kInvalidSyn = 0x15,
  kModeMismatch = 0x16,
  kNewStartPsn = 0x17,
  kStillProcessing = 0x18,
  kUnexpectedEvent = 0x19,
  kInferredLoss = 0x1A,
};

/// `kPsn` is the one refused.
struct Nack : PdcHeader {
  static constexpr std::size_t kSize = 16;
  static constexpr Flag<10> kMarked{};
  static constexpr Flag<12> kForRudi{};
  static constexpr Field<16, 8, NackCode> kCode{};
  static constexpr Field<24, 8, std::uint8_t> kVendorCode{};
  static constexpr Field<96, 32, std::uint32_t> kPayload{};
};

struct NackCcx : Nack {
  static constexpr std::size_t kSize = 32;
  static constexpr Field<128, 4, std::uint8_t> kStateType{};
  static constexpr Field<132, 60, std::uint64_t> kStateHigh{};
  static constexpr Field<192, 64, std::uint64_t> kStateLow{};
};

enum class ControlType : std::uint8_t {
  kNoOp = 0,
  kAckRequest = 1,
  kClear = 2,
  kClearRequest = 3,
  kClose = 4,
  kCloseRequest = 5,
  kProbe = 6,
  kCredit = 7,
  kCreditRequest = 8,
  kNegotiation = 9,
  // Ours.
  kChallenge = 14,
  kEcho = 15,
};

struct Control : ForwardHeader {
  static constexpr std::size_t kSize = 16;
  static constexpr Field<5, 4, ControlType> kControlType{};
  static constexpr Flag<10> kIsRod{};
  static constexpr Field<16, 16, std::uint16_t> kProbeOpaque{};
  static constexpr Field<96, 32, std::uint32_t> kPayload{};
  // The payload of a credit request, and that of a credit.
  static constexpr auto kCccId = CcRequest::kCccId;
  static constexpr auto kCreditTarget = CcRequest::kCreditTarget;
  static constexpr Field<96, 24, std::uint32_t> kCredit{};
};

struct Rudi : Prologue {
  static constexpr std::size_t kSize = 8;
  static constexpr Flag<10> kMarked{};
  static constexpr Flag<11> kRetransmitted{};
  static constexpr Field<32, 32, std::uint32_t> kPacketId{};
};

/// What congestion control counts for a packet: its UDP length and 40.
constexpr std::size_t nominal_size(std::size_t udp_payload) noexcept { return udp_payload + 8 + 40; }

}  // namespace uet::wire
