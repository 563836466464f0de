// The SES headers that we exchange, in the terms that the rest of the sublayer uses.
#pragma once

#include <optional>

#include "ses/operation.hpp"
#include "wire/extensions.hpp"

namespace uet::ses {

/// A message's place in its flow. Packets carry the low 32 bits.
using Sequence = std::uint64_t;

/// The number nearest to `near` that has the low bits of `truncated`.
constexpr Sequence widen(Sequence truncated, Sequence near) noexcept {
  return near + static_cast<Sequence>(static_cast<std::int32_t>(truncated - near));
}

/// How a reply names the request that it answers.
enum class Token : std::uint32_t { kNone = 0 };

constexpr Token token_of(Sequence request) noexcept { return Token{static_cast<std::uint32_t>(request) | 1U << 31U}; }

/// Names a message among all that an endpoint has sent to one peer.
struct MessageId {
  std::uint32_t flow = 0;
  Sequence sequence = 0;
};

enum class Kind : std::uint8_t {
  kSend,
  kTaggedSend,
  kDatagram,
  kWrite,
  kRead,
  kAtomic,
  kFetchingAtomic,
  kRestart,  ///< Asks for `length` bytes of a send whose payload waits at its sender.
  kReply,    ///< The bytes that a read, a fetching atomic or a restart asked for.
};

inline constexpr std::size_t kHeaderSize = wire::MessageHeader::kSize;

/// What every packet of a message repeats, and the data that its first packet has.
struct Envelope {
  bool is_send() const noexcept { return kind <= Kind::kDatagram; }
  bool is_answer() const noexcept { return kind >= Kind::kRestart; }
  bool is_access() const noexcept { return !is_send() && !is_answer(); }
  bool fetches() const noexcept { return kind == Kind::kRead || kind == Kind::kFetchingAtomic; }
  bool is_atomic() const noexcept { return kind == Kind::kAtomic || kind == Kind::kFetchingAtomic; }

  std::size_t header_size() const noexcept {
    if (is_atomic()) return kHeaderSize + wire::AtomicExtension::kSize;
    return kHeaderSize + (rendezvous && is_send() ? wire::RendezvousExtension::kSize : 0);
  }
  std::uint64_t payload_size() const noexcept {
    if (is_atomic()) return length * atomic.operand_count();
    return rendezvous || kind == Kind::kRead || kind == Kind::kRestart ? 0 : length;
  }

  static Envelope reply(const Envelope& request, std::uint64_t length) noexcept {
    return {.kind = Kind::kReply, .token = token_of(request.sequence), .job = request.job, .length = length};
  }
  static Envelope restart(const MessageId& message, bool rendezvous, std::uint64_t length) noexcept {
    return {.kind = Kind::kRestart,
            .rendezvous = rendezvous,
            .length = length,
            .tag = message.sequence,
            .data = message.flow};
  }
  MessageId restarted() const noexcept { return {static_cast<std::uint32_t>(data.value_or(0)), tag}; }

  Kind kind = Kind::kSend;
  QueueIndex queue = 0;
  /// A send completes only when it is matched. A restart says that it was, and not dropped by a close.
  bool match_complete = false;
  /// A send that leaves its payload at home from the start, or the restart of one.
  bool rendezvous = false;
  /// The next message of the flow begins only when this one has finished.
  bool barrier = false;
  Atomic atomic{};
  Token token = Token::kNone;  ///< Of a reply.
  JobId job{};                 ///< A reply has that of its request.
  Sequence sequence = 0;
  std::uint64_t length = 0;
  std::uint64_t tag = 0;  ///< Or the key of a region.
  std::uint64_t address = 0;
  std::optional<std::uint64_t> data;
};

/// Where a packet lies in its message.
struct Extent {
  std::uint64_t offset = 0;
  std::size_t size = 0;
  bool first = true;
  bool last = true;
  bool spoiled = false;  ///< The sender has lost the payload, and the message fails.
};

/// One packet of a message, or one record of a bundle.
struct Fragment {
  /// A record that only holds the message's place in the order. Its payload comes in packets of its own.
  bool is_announcement() const noexcept { return first && !last && payload.empty(); }

  Envelope envelope;
  std::uint64_t offset = 0;
  bool first = false;
  bool last = false;
  bool spoiled = false;
  Bytes payload;
};

/// Writes `envelope.header_size()` bytes, and returns the rest of `out`.
MutableBytes write_header(const Envelope& envelope, const Extent& extent, MutableBytes out) noexcept;

/// Changes the offset in the header of a packet that is not its message's first.
void rewrite_offset(MutableBytes header, std::uint64_t offset) noexcept;

/// Makes `fragment`, from the middle of a message, stand for a packet that differs from its own only in the offset and
/// the payload's bytes. False if that is not from the middle too.
[[nodiscard]] bool read_other_part(Bytes packet, Fragment& fragment) noexcept;

/// Takes the next record off the front of `records`, which are known to be well formed.
Fragment take_record(Bytes& records) noexcept;

/// The SES part of a request packet. A bundle has `records` after its `first`.
struct Request {
  Request() noexcept {}  // NOLINT(modernize-use-equals-default): that would zero it before its members are set.
  [[nodiscard]] static std::optional<Request> parse(wire::NextHeader next_header, Bytes bytes) noexcept;

  bool is_one_whole_message() const noexcept { return first.first && first.last && records.empty(); }
  void for_each(auto visit) const {
    visit(first);
    for (Bytes rest = records; !rest.empty();) visit(take_record(rest));
  }

  Fragment first;
  Bytes records;
  Bytes ack;
};

}  // namespace uet::ses
