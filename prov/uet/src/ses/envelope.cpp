#include "ses/envelope.hpp"

#include <algorithm>

namespace uet::ses {
namespace {

using wire::AtomicExtension;
using wire::Opcode;
using wire::RendezvousExtension;
using Header = wire::MessageHeader;

constexpr std::uint32_t low(std::uint64_t value) noexcept { return static_cast<std::uint32_t>(value); }
constexpr std::uint32_t high(std::uint64_t value) noexcept { return low(value >> 32U); }
constexpr std::uint64_t join(std::uint64_t high, std::uint32_t low) noexcept { return high << 32U | low; }

struct Encoding {
  Kind kind;
  bool rendezvous;
  Opcode opcode;
};

/// A reply is a send with a token, and the restart of a rendezvous is a read at an index of its own.
constexpr std::array kEncodings{
    Encoding{Kind::kTaggedSend, false, Opcode::kDeferrableTaggedSend},
    Encoding{Kind::kSend, false, Opcode::kDeferrableSend},
    Encoding{Kind::kWrite, false, Opcode::kWrite},
    Encoding{Kind::kRead, false, Opcode::kRead},
    Encoding{Kind::kAtomic, false, Opcode::kAtomic},
    Encoding{Kind::kFetchingAtomic, false, Opcode::kFetchingAtomic},
    Encoding{Kind::kReply, false, Opcode::kDeferrableSend},
    Encoding{Kind::kRestart, false, Opcode::kReadyToRestart},
    Encoding{Kind::kDatagram, false, Opcode::kDatagramSend},
    Encoding{Kind::kTaggedSend, true, Opcode::kRendezvousTaggedSend},
    Encoding{Kind::kSend, true, Opcode::kRendezvousSend},
    Encoding{Kind::kRestart, true, Opcode::kRead},
};

Opcode opcode_of(const Envelope& envelope) noexcept {
  return std::ranges::find_if(
             kEncodings,
             [&](const Encoding& each) { return each.kind == envelope.kind && each.rendezvous == envelope.rendezvous; })
      ->opcode;
}

/// Reads the fields whose meaning depends on the opcode.
bool read_kind(const wire::View<Header>& header, Envelope& envelope) noexcept {
  const Opcode opcode = header[Header::kOpcode];
  const auto* encoding = std::ranges::find(kEncodings, opcode, &Encoding::opcode);
  if (encoding == kEncodings.end()) return false;
  envelope.kind = encoding->kind;
  envelope.rendezvous = encoding->rendezvous;

  const std::uint16_t index = header[Header::kResourceIndex];
  if (opcode == Opcode::kRead && index == Header::kRendezvousIndex) {
    envelope.kind = Kind::kRestart;
    envelope.rendezvous = true;
    return true;
  }
  envelope.queue = static_cast<QueueIndex>(index);
  if (opcode == Opcode::kDeferrableSend) {
    envelope.token = Token{header[Header::kDeferReceiverToken]};
    if (envelope.token != Token::kNone) envelope.kind = Kind::kReply;
  } else if (opcode == Opcode::kReadyToRestart) {
    const std::uint64_t data = header[Header::kHeaderData];
    envelope.tag = join(low(data), header[Header::kRtrReceiverToken]);
    envelope.data = high(data);
  } else if (envelope.is_atomic()) {
    const auto extension = wire::View<AtomicExtension>::parse(header.rest());
    if (!extension) return false;
    envelope.atomic = {(*extension)[AtomicExtension::kOp], (*extension)[AtomicExtension::kType]};
  }
  return index == envelope.queue;
}

std::uint64_t offset_of(const wire::View<Header>& header) noexcept {
  return join(header[Header::kMessageOffsetHigh], header[Header::kMessageOffset]);
}

/// Reads all but the payload.
bool read_header(Bytes bytes, Fragment& fragment) noexcept {
  const auto parsed = wire::View<Header>::parse(bytes);
  if (!parsed) return false;
  const wire::View<Header>& header = *parsed;
  Envelope& envelope = fragment.envelope;
  envelope.match_complete = header[Header::kMatchComplete];
  envelope.barrier = header[Header::kBarrier];
  envelope.job = header[Header::kJobId];
  envelope.sequence = header[Header::kSequence];
  envelope.length = join(header[Header::kRequestLengthHigh], header[Header::kRequestLength]);
  envelope.tag = header[Header::kMatchBits];
  envelope.address = header[Header::kBufferOffset];
  fragment.first = header[Header::kStartOfMessage];
  fragment.last = header[Header::kEndOfMessage];
  fragment.spoiled = header[Header::kInitiatorError];
  if (!fragment.first) {
    fragment.offset = offset_of(header);
  } else if (header[Header::kHasHeaderData]) {
    envelope.data = header[Header::kHeaderData];
  }
  return header[Header::kVersion] == 0 && read_kind(header, envelope) && envelope.header_size() <= bytes.size();
}

bool read_packet(Bytes bytes, Fragment& fragment) noexcept {
  if (!read_header(bytes, fragment)) return false;
  const Bytes rest = bytes.subspan(fragment.envelope.header_size());
  const std::uint64_t total = fragment.envelope.payload_size();
  std::uint64_t size = (*wire::View<Header>::parse(bytes))[Header::kPayloadLength];
  if (fragment.first) size = fragment.last ? total : rest.size();
  if (size > rest.size() || fragment.offset + size > total) return false;
  fragment.payload = rest.first(size);
  return fragment.last || (size > 0 && fragment.offset + size < total);
}

bool read_record(Bytes& records, Fragment& record) noexcept {
  if (!read_header(records, record) || !record.first) return false;
  const Bytes rest = records.subspan(record.envelope.header_size());
  const std::uint64_t size = record.last ? record.envelope.payload_size() : 0;
  if (size > rest.size()) return false;
  record.payload = rest.first(size);
  records = rest.subspan(size);
  return true;
}

bool read_bundle(Bytes bytes, Request& request) noexcept {
  using wire::BundleHeader;
  const auto header = wire::View<BundleHeader>::parse(bytes);
  if (!header || (*header)[BundleHeader::kOpcode] != Opcode::kBundle ||
      (*header)[BundleHeader::kBundleVersion] != wire::kExtensionVersion) {
    return false;
  }
  const std::size_t ack_size = (*header)[BundleHeader::kHasAck] ? wire::AckCc::kSize : 0;
  const std::size_t records_size = (*header)[BundleHeader::kLength];
  if (ack_size + records_size > header->rest().size()) return false;

  request.ack = header->rest().first(ack_size);
  request.records = header->rest().subspan(ack_size, records_size);
  if (!read_record(request.records, request.first)) return false;
  for (Bytes rest = request.records; !rest.empty();) {
    if (Fragment unused; !read_record(rest, unused)) return false;
  }
  return true;
}

/// Sets the fields whose meaning depends on the opcode, and returns the header data.
std::optional<std::uint64_t> set_target(wire::Builder<Header>& header, Opcode opcode,
                                        const Envelope& envelope) noexcept {
  if (opcode == Opcode::kReadyToRestart) {
    header.set(Header::kRtrSenderToken, static_cast<std::uint32_t>(token_of(envelope.sequence)))
        .set(Header::kRtrReceiverToken, low(envelope.tag));
    return join(envelope.restarted().flow, high(envelope.tag));
  }
  header.set(Header::kMatchBits, envelope.tag)
      .set(Header::kResourceIndex, envelope.kind == Kind::kRestart ? Header::kRendezvousIndex : envelope.queue);
  if (opcode == Opcode::kDeferrableSend || opcode == Opcode::kDeferrableTaggedSend) {
    header.set(Header::kDeferSenderToken, low(envelope.sequence))
        .set(Header::kDeferReceiverToken, static_cast<std::uint32_t>(envelope.token));
  } else {
    header.set(Header::kBufferOffset, envelope.address);
  }
  return envelope.data;
}

MutableBytes write_extension(const Envelope& envelope, MutableBytes out) noexcept {
  if (envelope.is_atomic()) {
    return wire::Builder<AtomicExtension>{}
        .set(AtomicExtension::kOp, envelope.atomic.op)
        .set(AtomicExtension::kType, envelope.atomic.type)
        .write(out);
  }
  return wire::Builder<RendezvousExtension>{}
      .set(RendezvousExtension::kResourceIndex, Header::kRendezvousIndex)
      .set(RendezvousExtension::kMemoryKey, envelope.sequence)
      .write(out);
}

}  // namespace

// These are flattened so that the fields stay in registers, and those that nobody uses are never read.
[[gnu::flatten]] MutableBytes write_header(const Envelope& envelope, const Extent& extent, MutableBytes out) noexcept {
  const Opcode opcode = opcode_of(envelope);
  wire::Builder<Header> header;
  header.set(Header::kOpcode, opcode)
      .set(Header::kStartOfMessage, extent.first)
      .set(Header::kEndOfMessage, extent.last)
      .set(Header::kInitiatorError, extent.spoiled)
      .set(Header::kMatchComplete, envelope.match_complete)
      .set(Header::kBarrier, envelope.barrier)
      .set(Header::kJobId, envelope.job)
      .set(Header::kMessageId, static_cast<std::uint16_t>(envelope.sequence))
      .set(Header::kSequence, low(envelope.sequence))
      .set(Header::kRequestLength, low(envelope.length))
      .set(Header::kRequestLengthHigh, static_cast<std::uint8_t>(high(envelope.length)));
  const std::optional<std::uint64_t> data = set_target(header, opcode, envelope);
  if (!extent.first) {
    header.set(Header::kPayloadLength, static_cast<std::uint16_t>(extent.size))
        .set(Header::kMessageOffset, low(extent.offset))
        .set(Header::kMessageOffsetHigh, static_cast<std::uint8_t>(high(extent.offset)));
  } else if (data) {
    header.set(Header::kHasHeaderData, true).set(Header::kHeaderData, *data);
  }
  out = header.write(out);
  return envelope.header_size() == kHeaderSize ? out : write_extension(envelope, out);
}

void rewrite_offset(MutableBytes header, std::uint64_t offset) noexcept {
  wire::overwrite(header, Header::kMessageOffset, low(offset));
  wire::overwrite(header, Header::kMessageOffsetHigh, static_cast<std::uint8_t>(high(offset)));
}

bool read_other_part(Bytes packet, Fragment& fragment) noexcept {
  const auto header = wire::View<Header>::parse(packet);
  if (!header) return false;
  fragment.offset = offset_of(*header);
  fragment.payload = header->rest().first(fragment.payload.size());
  return fragment.offset + fragment.payload.size() < fragment.envelope.payload_size();
}

[[gnu::flatten]] Fragment take_record(Bytes& records) noexcept {
  Fragment record;
  read_record(records, record);
  return record;
}

[[gnu::flatten]] std::optional<Request> Request::parse(wire::NextHeader next_header, Bytes bytes) noexcept {
  std::optional<Request> request{std::in_place};
  const bool valid = next_header == wire::NextHeader::kSmallRequest
                         ? read_bundle(bytes, *request)
                         : next_header == wire::NextHeader::kStandardRequest && read_packet(bytes, request->first);
  if (!valid) request.reset();
  return request;
}

}  // namespace uet::ses
