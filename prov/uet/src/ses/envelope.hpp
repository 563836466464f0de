// The SES headers that we exchange, in the terms that the rest of the sublayer uses.
#pragma once

#include <optional>

#include "wire/extensions.hpp"

namespace uet::ses {

/// A message's place in its flow. Packets carry the low 32 bits.
using Sequence = std::uint64_t;

/// The number nearest to `near` that has the low bits of `truncated`.
constexpr Sequence widen(Sequence truncated, Sequence near) noexcept {
  return near + static_cast<Sequence>(static_cast<std::int32_t>(truncated - near));
}

/// Names a receive that waits for a reply.
enum class Token : std::uint32_t { kNone = 0 };

/// Names a message among all that an endpoint has sent to one peer.
struct MessageId {
  std::uint32_t flow = 0;
  Sequence sequence = 0;
};

enum class Kind : std::uint8_t {
  kSend,
  kTaggedSend,
  kRestart,  ///< Asks for `length` bytes of a deferred send.
  kReply,    ///< Those bytes.
  kRefusal,  ///< They are gone.
};

/// What every packet of a message repeats, and the data that its first packet has.
struct Envelope {
  bool is_send() const noexcept { return kind == Kind::kSend || kind == Kind::kTaggedSend; }
  std::uint64_t payload_size() const noexcept { return kind == Kind::kRestart ? 0 : length; }

  static Envelope restart(const MessageId& message, std::uint64_t length, Token token) noexcept {
    return {.kind = Kind::kRestart,
            .token = token,
            .length = length,
            .tag = message.sequence & UINT32_MAX,
            .data = std::uint64_t{message.flow} << 32U | message.sequence >> 32U};
  }
  MessageId restarted() const noexcept {
    return {static_cast<std::uint32_t>(data.value_or(0) >> 32U), data.value_or(0) << 32U | tag};
  }

  Kind kind = Kind::kSend;
  bool match_complete = false;
  Token token = Token::kNone;
  Sequence sequence = 0;
  std::uint64_t length = 0;
  std::uint64_t tag = 0;
  std::optional<std::uint64_t> data;
};

/// Where a packet lies in its message.
struct Extent {
  std::uint64_t offset = 0;
  std::size_t size = 0;
  bool first = true;
  bool last = true;
};

/// One packet of a message, or one record of a bundle.
struct Fragment {
  /// A record that only holds the message's place in the order. Its payload comes in packets of its own.
  bool is_announcement() const noexcept { return first && !last && payload.empty(); }

  Envelope envelope;
  std::uint64_t offset = 0;
  bool first = false;
  bool last = false;
  Bytes payload;
};

inline constexpr std::size_t kHeaderSize = wire::MessageHeader::kSize;

/// Writes kHeaderSize bytes, and returns the rest of `out`.
MutableBytes write_header(const Envelope& envelope, const Extent& extent, MutableBytes out) noexcept;

/// Takes the next record off the front of `records`.
std::optional<Fragment> take_record(Bytes& records) noexcept;

/// The SES part of a request packet. A bundle has `records` after its `first`.
struct Request {
  [[nodiscard]] static std::optional<Request> parse(wire::NextHeader next_header, Bytes bytes) noexcept;

  void for_each(auto visit) const {
    visit(first);
    for (Bytes rest = records; !rest.empty();) visit(*take_record(rest));
  }

  Fragment first;
  Bytes records;
  Bytes ack;
};

}  // namespace uet::ses
