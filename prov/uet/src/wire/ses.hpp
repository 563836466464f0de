// The headers of UET's semantic sublayer.
#pragma once

#include "wire/header.hpp"
#include "wire/job_id.hpp"
#include "wire/psn.hpp"

namespace uet::wire {

enum class Opcode : std::uint8_t {
  kNoOp = 0x00,
  kWrite = 0x01,
  kRead = 0x02,
  kAtomic = 0x03,
  kFetchingAtomic = 0x04,
  kSend = 0x05,
  kRendezvousSend = 0x06,
  kDatagramSend = 0x07,
  kDeferrableSend = 0x08,
  kTaggedSend = 0x09,
  kRendezvousTaggedSend = 0x0A,
  kDeferrableTaggedSend = 0x0B,
  kReadyToRestart = 0x0C,
  kTaggedAtomic = 0x0D,
  kTaggedFetchingAtomic = 0x0E,
  kMessageError = 0x0F,
  kBundle = 0x30,  ///< Ours, in the vendor range.
};

/// How every request starts.
struct SesRequest {
  static constexpr std::size_t kSize = 12;
  static constexpr Field<2, 6, Opcode> kOpcode{};
  static constexpr Field<8, 2, std::uint8_t> kVersion{};
  static constexpr Flag<10> kDeliveryComplete{};
  static constexpr Flag<11> kInitiatorError{};
  static constexpr Flag<12> kRelative{};
  static constexpr Flag<13> kHasHeaderData{};
  static constexpr Flag<14> kEndOfMessage{};
  static constexpr Flag<15> kStartOfMessage{};
  static constexpr Field<32, 8, std::uint8_t> kGeneration{};
  static constexpr Field<40, 24, JobId> kJobId{};
  static constexpr Field<68, 12, std::uint16_t> kPidOnFep{};
  static constexpr Field<84, 12, std::uint16_t> kResourceIndex{};
};

struct SmallRequest : SesRequest {
  static constexpr std::size_t kSize = 20;
  static constexpr Field<18, 14, std::uint16_t> kLength{};
  static constexpr Field<96, 64, std::uint64_t> kBufferOffset{};
};

struct MediumRequest : SmallRequest {
  static constexpr std::size_t kSize = 32;
  static constexpr Field<96, 64, std::uint64_t> kHeaderData{};
  static constexpr Field<160, 32, std::uint32_t> kInitiator{};
  static constexpr Field<192, 64, std::uint64_t> kMatchBits{};
};

struct StandardRequest : SesRequest {
  static constexpr std::size_t kSize = 44;
  static constexpr Field<16, 16, std::uint16_t> kMessageId{};
  static constexpr Field<96, 64, std::uint64_t> kBufferOffset{};
  static constexpr Field<160, 32, std::uint32_t> kInitiator{};
  static constexpr Field<192, 64, std::uint64_t> kMatchBits{};
  static constexpr Field<320, 32, std::uint32_t> kRequestLength{};
  // The first packet of a message has the header data, and the others their place.
  static constexpr Field<256, 64, std::uint64_t> kHeaderData{};
  static constexpr Field<274, 14, std::uint16_t> kPayloadLength{};
  static constexpr Field<288, 32, std::uint32_t> kMessageOffset{};
  // A deferrable send has these in place of the buffer offset.
  static constexpr Field<96, 32, std::uint32_t> kDeferSenderToken{};
  static constexpr Field<128, 32, std::uint32_t> kDeferReceiverToken{};
  // A ready-to-restart has these in place of the match bits.
  static constexpr Field<192, 32, std::uint32_t> kRtrSenderToken{};
  static constexpr Field<224, 32, std::uint32_t> kRtrReceiverToken{};
};

struct RendezvousExtension {
  static constexpr std::size_t kSize = 24;
  static constexpr Field<0, 32, std::uint32_t> kEagerLength{};
  static constexpr Field<32, 8, std::uint8_t> kGeneration{};
  static constexpr Field<40, 12, std::uint16_t> kPidOnFep{};
  static constexpr Field<52, 12, std::uint16_t> kResourceIndex{};
  static constexpr Field<64, 64, std::uint64_t> kOffset{};
  static constexpr Field<128, 64, std::uint64_t> kMemoryKey{};
};

enum class AtomicOp : std::uint8_t {
  kMin,
  kMax,
  kSum,
  kDiff,
  kProduct,
  kLogicalOr,
  kLogicalAnd,
  kBitOr,
  kBitAnd,
  kLogicalXor,
  kBitXor,
  kRead,
  kWrite,
  kSwapIfEqual,
  kSwapIfNotEqual,
  kSwapIfLessOrEqual,
  kSwapIfLess,
  kSwapIfGreaterOrEqual,
  kSwapIfGreater,
  kMaskedSwap,
  kInvalidate,
};

enum class AtomicType : std::uint8_t {
  kInt8,
  kUint8,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kInt128,
  kUint128,
  kFloat,
  kDouble,
  kFloatComplex,
  kDoubleComplex,
  kLongDouble,
  kLongDoubleComplex,
  kBfloat16,
  kHalf,
  kFloat8E4m3 = 0xE0,  ///< These two are ours, in the vendor range.
  kFloat8E5m2,
};

struct AtomicExtension {
  static constexpr std::size_t kSize = 4;
  static constexpr Field<0, 8, AtomicOp> kOp{};
  static constexpr Field<8, 8, AtomicType> kType{};
  static constexpr Field<16, 8, std::uint8_t> kSemanticControl{};
};

struct CompareExtension : AtomicExtension {
  static constexpr std::size_t kSize = 36;
  static constexpr Field<32, 64, std::uint64_t> kCompareHigh{};
  static constexpr Field<96, 64, std::uint64_t> kCompareLow{};
  static constexpr Field<160, 64, std::uint64_t> kSwapHigh{};
  static constexpr Field<224, 64, std::uint64_t> kSwapLow{};
};

enum class MatchList : std::uint8_t { kExpected = 0, kOverflow = 1 };

enum class ResponseOpcode : std::uint8_t {
  kDefault = 0,
  kResponse = 1,
  kWithData = 2,
  kNoResponse = 3,
  kBundle = 0x30,  ///< Ours, in the vendor range.
};

/// The return codes that we send or act on.
enum class ReturnCode : std::uint8_t {
  kNull = 0x00,
  kOk = 0x01,
  kUnsupportedAtomic = 0x0F,
  kUnalignedAtomic = 0x12,
  kOperationViolation = 0x18,
  kBadIndex = 0x19,
  kBadJobId = 0x1B,
  kBadKey = 0x1C,
  kBadAddress = 0x1D,
  kInitiatorError = 0x23,
  kDropped = 0x24,
  kDeferred = 0x30,  ///< Ours, for a record of a bundle. A packet of its own is deferred by kOk with no length.
};

/// How every response starts.
struct SesResponse {
  static constexpr std::size_t kSize = 12;
  static constexpr Field<0, 2, MatchList> kList{};
  static constexpr Field<2, 6, ResponseOpcode> kOpcode{};
  static constexpr Field<8, 2, std::uint8_t> kVersion{};
  static constexpr Field<10, 6, ReturnCode> kReturnCode{};
  static constexpr Field<40, 24, JobId> kJobId{};
};

struct Response : SesResponse {
  static constexpr Field<16, 16, std::uint16_t> kMessageId{};
  static constexpr Field<32, 8, std::uint8_t> kGeneration{};
  static constexpr Field<64, 32, std::uint32_t> kModifiedLength{};
};

struct DataResponse : SesResponse {
  static constexpr std::size_t kSize = 20;
  static constexpr Field<16, 16, std::uint16_t> kMessageId{};
  static constexpr Field<64, 16, std::uint16_t> kRequestMessageId{};
  static constexpr Field<82, 14, std::uint16_t> kPayloadLength{};
  static constexpr Field<96, 32, std::uint32_t> kModifiedLength{};
  static constexpr Field<128, 32, std::uint32_t> kMessageOffset{};
};

struct SmallDataResponse : SesResponse {
  static constexpr Field<18, 14, std::uint16_t> kPayloadLength{};
  static constexpr Field<64, 32, Psn> kRequestPsn{};
};

}  // namespace uet::wire
