#include "core/connectionless.hpp"

namespace uet::core {
namespace {

using wire::DataResponse;
using wire::Prologue;
using wire::Rudi;

/// The message of a packet that holds exactly one.
template <class Layout>
std::optional<ses::Fragment> whole_message(const std::optional<wire::View<Layout>>& header) noexcept {
  if (!header || (*header)[Layout::kNextHeader] != wire::NextHeader::kStandardRequest) return std::nullopt;
  const auto request = ses::Request::parse(wire::NextHeader::kStandardRequest, header->rest());
  return request && request->first.first && request->first.last ? std::optional{request->first} : std::nullopt;
}

}  // namespace

void send_datagram(Context& context, const ses::SendRequest& request) {
  const ses::Buffers payload{request.buffers};
  pds::Transmitter& out = context.out;
  out.begin_burst(request.to, net::Entropy::kListeningPort, 0);
  const MutableBytes room = wire::Builder<Prologue>{}
                                .set(Prologue::kType, wire::PdsType::kUudRequest)
                                .set(Prologue::kNextHeader, wire::NextHeader::kStandardRequest)
                                .write(out.add_packet(kDatagramOverhead + payload.size(), kDatagramOverhead, true));
  ses::write_header({.kind = ses::Kind::kDatagram,
                     .queue = request.queue,
                     .job = context.config.job,
                     .length = payload.size(),
                     .data = request.data},
                    {}, room);
  payload.for_each(0, payload.size(), [&](Bytes piece) { out.add_piece(piece); });
  out.flush();
  context.services.sink->complete({.cookie = request.cookie, .peer = request.to});
}

Outcome take_datagram(Context& context, const net::Packet& packet) {
  const auto message = whole_message(wire::View<Prologue>::parse(packet.bytes));
  if (!message || message->envelope.kind != ses::Kind::kDatagram) return Outcome::kMalformed;
  if (context.intake.full() && !context.intake.expects(packet.source, message->envelope)) return Outcome::kStray;
  ses::Incoming incoming{packet.source, 0, message->envelope};
  context.intake.begin(incoming);
  return ses::Intake::take(incoming, *message) == ses::Verdict::kOk ? Outcome::kTaken : Outcome::kStray;
}

Outcome serve_rudi(Context& context, const net::Packet& packet) {
  constexpr std::size_t kHeaderSize = Rudi::kSize + DataResponse::kSize;
  const auto header = wire::View<Rudi>::parse(packet.bytes);
  const auto message = whole_message(header);
  if (!message || !offers_rudi(context.config)) return Outcome::kMalformed;
  const ses::Envelope& access = message->envelope;
  const bool reads = access.kind == ses::Kind::kRead;
  if ((!reads && access.kind != ses::Kind::kWrite) || kHeaderSize + access.length > wire::kMaxPacketSize) {
    return Outcome::kMalformed;
  }

  // With no PDC to name the two ends, each gives its listening port where a message's number would be.
  const net::Address peer{packet.source.ip, static_cast<std::uint16_t>(access.sequence)};
  const bool amplifies = reads && !pds::Allowances::covers(peer, packet.bytes.size(), kHeaderSize + access.length);
  if (amplifies && !context.introductions.trusts(peer)) {
    context.introductions.challenge(peer);
    return Outcome::kStray;
  }
  const auto [verdict, region] = context.intake.admits(peer, access) ? context.intake.regions().find(access, true)
                                                                     : ses::Regions::Found{ses::Verdict::kBadJobId};
  const ses::Buffers memory = region != nullptr ? region->memory(access) : ses::Buffers{};
  context.counters.rx_placed_bytes += memory.write(0, message->payload);
  const auto length = static_cast<std::uint16_t>(reads ? memory.size() : 0);

  pds::Transmitter& out = context.out;
  out.allowances().earn(peer, packet.bytes.size());
  out.begin_burst(peer, out.rotate_entropy(), 0);
  const MutableBytes room = wire::Builder<Rudi>{}
                                .set(Rudi::kType, wire::PdsType::kRudiResponse)
                                .set(Rudi::kNextHeader, wire::NextHeader::kDataResponse)
                                .set(Rudi::kMarked, packet.congestion_experienced)
                                .set(Rudi::kRetransmitted, (*header)[Rudi::kRetransmitted])
                                .set(Rudi::kPacketId, (*header)[Rudi::kPacketId])
                                .write(out.add_packet(kHeaderSize + length, kHeaderSize, true));
  wire::Builder<DataResponse>{}
      .set(DataResponse::kOpcode, wire::ResponseOpcode::kWithData)
      .set(DataResponse::kReturnCode, verdict)
      .set(DataResponse::kJobId, access.job)
      .set(DataResponse::kMessageId, context.port)
      .set(DataResponse::kPayloadLength, length)
      .set(DataResponse::kModifiedLength, static_cast<std::uint32_t>(memory.size()))
      .write(room);
  memory.for_each(0, length, [&](Bytes piece) { out.add_piece(piece); });
  out.flush();
  return Outcome::kTaken;
}

}  // namespace uet::core
