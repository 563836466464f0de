#include "core/rudi_flow.hpp"
#include "fuzz/targets.hpp"
#include "tss/crc_layer.hpp"
#include "tss/greeting.hpp"

namespace uet::fuzz {
namespace {

bool lies_within(Bytes part, Bytes whole) noexcept {
  return part.empty() || (part.data() >= whole.data() && part.data() + part.size() <= whole.data() + whole.size());
}

/// A header that we can read says the same once we have written it.
void check_rewritten(const ses::Fragment& fragment) {
  const ses::Envelope& envelope = fragment.envelope;
  std::vector<std::byte> bytes(envelope.header_size() + fragment.payload.size());
  ses::write_header(envelope, {fragment.offset, fragment.payload.size(), fragment.first, fragment.last}, bytes);
  const auto again = ses::Request::parse(wire::NextHeader::kStandardRequest, bytes);
  require(again.has_value());
  const auto essence = [](const ses::Fragment& each) {
    const ses::Envelope& its = each.envelope;
    return std::tuple{its.kind, its.job, its.sequence, its.length, its.tag, each.offset, each.payload.size()};
  };
  require(essence(again->first) == essence(fragment));
}

void parse_as_request(wire::NextHeader next_header, Bytes bytes) {
  const auto request = ses::Request::parse(next_header, bytes);
  if (!request) return;
  require(lies_within(request->ack, bytes));
  request->for_each([&](const ses::Fragment& fragment) {
    require(lies_within(fragment.payload, bytes));
    require(fragment.offset + fragment.payload.size() <= fragment.envelope.payload_size());
    if (!fragment.is_announcement()) check_rewritten(fragment);
  });
}

}  // namespace

void parse_packet(Input& input) {
  const std::vector<std::byte> bytes = input.ConsumeBytes<std::byte>(wire::kMaxPacketSize);
  if (const auto header = wire::View<wire::Request>::parse(bytes)) {
    parse_as_request((*header)[wire::Request::kNextHeader], header->rest());
  }
  if (const auto ack = wire::View<wire::AckCc>::parse(bytes)) {
    if (const auto response = wire::View<wire::Response>::parse(ack->rest())) {
      for (std::size_t i = 0; i < bytes.size(); ++i)
        require(ses::status_of(ses::VerdictReader{*response}[i]) != ses::Status::kTruncated);
    }
  }
  const net::Packet packet{.bytes = bytes};
  if (const auto response = core::RudiResponse::parse(packet)) require(lies_within(response->data, bytes));
  if (const auto greeting = tss::Greeting::parse(bytes)) require(greeting->rekey_packets > 0);
  tss::port_in_opening(bytes, tss::has_right_crc(packet, {}) ? tss::Settings::kCrcOverhead : 0);
}

}  // namespace uet::fuzz
