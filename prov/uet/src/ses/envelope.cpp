#include "ses/envelope.hpp"

namespace uet::ses {
namespace {

using wire::Opcode;
using Header = wire::MessageHeader;

constexpr std::uint32_t low(std::uint64_t value) noexcept { return static_cast<std::uint32_t>(value); }
constexpr std::uint8_t high(std::uint64_t value) noexcept { return static_cast<std::uint8_t>(value >> 32U); }
constexpr std::uint64_t join(std::uint64_t high, std::uint32_t low) noexcept { return high << 32U | low; }

constexpr Opcode opcode_of(Kind kind) noexcept {
  switch (kind) {
    case Kind::kTaggedSend:
      return Opcode::kDeferrableTaggedSend;
    case Kind::kRestart:
      return Opcode::kReadyToRestart;
    case Kind::kRefusal:
      return Opcode::kMessageError;
    case Kind::kSend:
    case Kind::kReply:
      break;
  }
  return Opcode::kDeferrableSend;
}

/// Reads all but the payload.
bool read_header(const wire::View<Header>& header, Fragment& fragment) noexcept {
  Envelope& envelope = fragment.envelope;
  envelope.match_complete = header[Header::kMatchComplete];
  envelope.token = Token{header[Header::kDeferReceiverToken]};
  envelope.sequence = header[Header::kSequence];
  envelope.length = join(header[Header::kRequestLengthHigh], header[Header::kRequestLength]);
  envelope.tag = header[Header::kMatchBits];
  fragment.first = header[Header::kStartOfMessage];
  fragment.last = header[Header::kEndOfMessage];
  if (!fragment.first) {
    fragment.offset = join(header[Header::kMessageOffsetHigh], header[Header::kMessageOffset]);
  } else if (header[Header::kHasHeaderData]) {
    envelope.data = header[Header::kHeaderData];
  }

  switch (header[Header::kOpcode]) {
    case Opcode::kDeferrableSend:
      envelope.kind = envelope.token == Token::kNone ? Kind::kSend : Kind::kReply;
      break;
    case Opcode::kDeferrableTaggedSend:
      envelope.kind = Kind::kTaggedSend;
      break;
    case Opcode::kReadyToRestart:
      envelope.kind = Kind::kRestart;
      envelope.token = Token{header[Header::kRtrSenderToken]};
      envelope.tag = header[Header::kRtrReceiverToken];
      break;
    case Opcode::kMessageError:
      envelope.kind = Kind::kRefusal;
      break;
    default:
      return false;
  }
  return header[Header::kVersion] == 0;
}

std::optional<Fragment> read_packet(Bytes bytes) noexcept {
  const auto header = wire::View<Header>::parse(bytes);
  Fragment fragment;
  if (!header || !read_header(*header, fragment)) return std::nullopt;

  const std::uint64_t total = fragment.envelope.payload_size();
  std::uint64_t size = (*header)[Header::kPayloadLength];
  if (fragment.first) size = fragment.last ? total : header->rest().size();
  if (size > header->rest().size() || fragment.offset + size > total) return std::nullopt;
  if (!fragment.last && (size == 0 || fragment.offset + size == total)) return std::nullopt;
  fragment.payload = header->rest().first(size);
  return fragment;
}

std::optional<Request> read_bundle(Bytes bytes) noexcept {
  using wire::BundleHeader;
  const auto header = wire::View<BundleHeader>::parse(bytes);
  if (!header || (*header)[BundleHeader::kOpcode] != Opcode::kBundle ||
      (*header)[BundleHeader::kBundleVersion] != wire::kExtensionVersion) {
    return std::nullopt;
  }
  const std::size_t ack_size = (*header)[BundleHeader::kHasAck] ? wire::AckCc::kSize : 0;
  const std::size_t records_size = (*header)[BundleHeader::kLength];
  if (ack_size + records_size > header->rest().size()) return std::nullopt;

  Bytes records = header->rest().subspan(ack_size, records_size);
  const std::optional<Fragment> first = take_record(records);
  if (!first) return std::nullopt;
  for (Bytes rest = records; !rest.empty();) {
    if (!take_record(rest)) return std::nullopt;
  }
  return Request{*first, records, header->rest().first(ack_size)};
}

}  // namespace

MutableBytes write_header(const Envelope& envelope, const Extent& extent, MutableBytes out) noexcept {
  wire::Builder<Header> header;
  header.set(Header::kOpcode, opcode_of(envelope.kind))
      .set(Header::kStartOfMessage, extent.first)
      .set(Header::kEndOfMessage, extent.last)
      .set(Header::kMatchComplete, envelope.match_complete)
      .set(Header::kMessageId, static_cast<std::uint16_t>(envelope.sequence))
      .set(Header::kSequence, low(envelope.sequence))
      .set(Header::kRequestLength, low(envelope.length))
      .set(Header::kRequestLengthHigh, high(envelope.length))
      .set(Header::kMatchBits, envelope.tag);
  const auto token = static_cast<std::uint32_t>(envelope.token);
  if (envelope.kind == Kind::kRestart) {
    header.set(Header::kRtrSenderToken, token);
  } else {
    header.set(Header::kDeferSenderToken, low(envelope.sequence)).set(Header::kDeferReceiverToken, token);
  }
  if (!extent.first) {
    header.set(Header::kPayloadLength, static_cast<std::uint16_t>(extent.size))
        .set(Header::kMessageOffset, low(extent.offset))
        .set(Header::kMessageOffsetHigh, high(extent.offset));
  } else if (envelope.data) {
    header.set(Header::kHasHeaderData, true).set(Header::kHeaderData, *envelope.data);
  }
  return header.write(out);
}

std::optional<Fragment> take_record(Bytes& records) noexcept {
  const auto header = wire::View<Header>::parse(records);
  std::optional<Fragment> record{std::in_place};
  if (!header || !read_header(*header, *record) || !record->first) return std::nullopt;
  const std::uint64_t size = record->last ? record->envelope.payload_size() : 0;
  if (size > header->rest().size()) return std::nullopt;
  record->payload = header->rest().first(size);
  records = header->rest().subspan(size);
  return record;
}

std::optional<Request> Request::parse(wire::NextHeader next_header, Bytes bytes) noexcept {
  if (next_header == wire::NextHeader::kSmallRequest) return read_bundle(bytes);
  if (next_header != wire::NextHeader::kStandardRequest) return std::nullopt;
  const std::optional<Fragment> fragment = read_packet(bytes);
  return fragment ? std::optional{Request{.first = *fragment}} : std::nullopt;
}

}  // namespace uet::ses
