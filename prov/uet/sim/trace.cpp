#include "sim/trace.hpp"

namespace uet::sim {
namespace {

using wire::View;

void describe_request(std::ostream& out, const View<wire::Request>& header) {
  using wire::Request;
  out << " request" << (header[Request::kSyn] ? " syn" : "") << (header[Request::kAckRequested] ? " ar" : "");
  Bytes body =
      header.rest().subspan(carries_demand(header[Request::kType]) ? wire::CcRequest::kSize - Request::kSize : 0);
  if (header[Request::kSyn]) body = body.first(body.size() - wire::Opening::kSize);
  const auto request = ses::Request::parse(header[Request::kNextHeader], body);
  if (!request) return;
  if (!request->ack.empty()) out << " +ack";
  request->for_each([&](const ses::Fragment& fragment) {
    out << " [kind " << int{static_cast<std::uint8_t>(fragment.envelope.kind)} << " #" << fragment.envelope.sequence
        << ' ' << fragment.offset << '+' << fragment.payload.size() << '/' << fragment.envelope.length << ']';
  });
}

void describe_ack(std::ostream& out, const View<wire::AckCc>& ack) {
  using wire::AckCc;
  out << " ack" << (ack[AckCc::kAnswersProbe] ? " probe " : " trigger ") << ack[AckCc::kAckPsnOffset] << " sack "
      << ack[AckCc::kSackPsnOffset] << ':' << std::hex << ack[AckCc::kSackBitmap] << std::dec
      << (ack.rest().empty() ? "" : " response");
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Packet& packet) {
  using wire::PdcHeader;
  using wire::PdsType;
  const auto header = View<PdcHeader>::parse(packet.bytes).value();
  out << int{packet.source.ip.bytes.back()} << ':' << packet.source.port << '>'
      << int{packet.destination.ip.bytes.back()} << " pdc " << static_cast<unsigned>(header[PdcHeader::kSourcePdc])
      << " psn " << header[PdcHeader::kPsn].value() << (header[PdcHeader::kRetransmitted] ? " retx" : "");
  switch (header[PdcHeader::kType]) {
    case PdsType::kRudRequest:
    case PdsType::kRodRequest:
    case PdsType::kRudCcRequest:
    case PdsType::kRodCcRequest:
      describe_request(out, *View<wire::Request>::parse(packet.bytes));
      return out;
    case PdsType::kAckCc:
      describe_ack(out, *View<wire::AckCc>::parse(packet.bytes));
      return out;
    case PdsType::kNack:
      return out << " nack " << static_cast<int>((*View<wire::Nack>::parse(packet.bytes))[wire::Nack::kCode]);
    case PdsType::kControl:
      return out << " control "
                 << static_cast<int>((*View<wire::Control>::parse(packet.bytes))[wire::Control::kControlType]);
    default:
      return out << " type " << static_cast<int>(header[PdcHeader::kType]);
  }
}

}  // namespace uet::sim
