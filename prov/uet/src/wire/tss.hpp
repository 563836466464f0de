// The headers of UET's transport security sublayer, and our greetings. uet-security(7) explains them.
#pragma once

#include "wire/pds.hpp"

namespace uet::wire {

/// The receiver's name for a session.
enum class SessionId : std::uint32_t { kNone = 0 };

/// What a sealed packet and a greeting share. It is the form with a source id, which we fill with the session.
struct TssPrologue {
  static constexpr std::size_t kSize = 8;
  static constexpr Field<0, 5, PdsType> kType{};
  static constexpr Flag<5> kHasSource{};
  static constexpr Field<8, 24, std::uint32_t> kKeyId{};
  static constexpr Field<32, 32, SessionId> kSession{};
};

/// The ciphertext follows, and then the tag.
struct Tss : TssPrologue {
  static constexpr std::size_t kSize = 16;
  static constexpr std::size_t kTagSize = 16;
  static constexpr std::size_t kNonceSize = 12;  ///< The header's last bytes.
  static constexpr Field<64, 16, std::uint16_t> kEpoch{};
  static constexpr Field<80, 48, std::uint64_t> kCounter{};
};

/// Asks for a session or grants one. `kSession` is kNone, and a tag follows.
struct Greeting : TssPrologue {
  static constexpr std::size_t kSize = 56;
  static constexpr std::uint8_t kOurVersion = 1;
  static constexpr Field<64, 8, std::uint8_t> kVersion{};
  static constexpr Flag<79> kIsAnswer{};
  static constexpr Field<80, 16, std::uint16_t> kListeningPort{};
  static constexpr Field<96, 32, std::uint32_t> kRekeyPackets{};
  static constexpr Field<128, 32, SessionId> kSenderSession{};
  /// In a question: a session that will do, if the receiver still has it.
  static constexpr Field<160, 32, SessionId> kReceiverSession{};
  static constexpr Field<192, 64, std::uint64_t> kOpenerSaltHigh{};
  static constexpr Field<256, 64, std::uint64_t> kOpenerSaltLow{};
  static constexpr Field<320, 64, std::uint64_t> kAnswererSaltHigh{};
  static constexpr Field<384, 64, std::uint64_t> kAnswererSaltLow{};
};

}  // namespace uet::wire
