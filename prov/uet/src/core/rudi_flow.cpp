#include "core/rudi_flow.hpp"

#include "core/silence_causes.hpp"

namespace uet::core {
namespace {

using wire::DataResponse;
using wire::Rudi;

constexpr std::size_t kHeaderSize = Rudi::kSize + ses::kHeaderSize;

}  // namespace

std::optional<RudiResponse> RudiResponse::parse(const net::Packet& packet) noexcept {
  const auto header = wire::View<Rudi>::parse(packet.bytes);
  if (!header || (*header)[Rudi::kNextHeader] != wire::NextHeader::kDataResponse) return std::nullopt;
  const auto response = wire::View<DataResponse>::parse(header->rest());
  if (!response || (*response)[DataResponse::kPayloadLength] > response->rest().size()) return std::nullopt;
  return RudiResponse{.from = {packet.source.ip, (*response)[DataResponse::kMessageId]},
                      .packet_id = (*header)[Rudi::kPacketId],
                      .for_resend = (*header)[Rudi::kRetransmitted],
                      .verdict = (*response)[DataResponse::kReturnCode],
                      .data = response->rest().first((*response)[DataResponse::kPayloadLength])};
}

RudiFlow::RudiFlow(Context& context, pds::Tally& tally, const net::Address& peer, Time now) noexcept
    : context_{context},
      tally_{tally},
      peer_{peer},
      max_payload_{context.packet_size(peer) - kHeaderSize},
      last_heard_{now} {}

bool RudiFlow::carries(const ses::AccessRequest& request) noexcept {
  return request.idempotent && (request.access == ses::Access::kRead || request.access == ses::Access::kWrite) &&
         request.length > 0 && !request.data && !request.inject && !request.fence;
}

bool RudiFlow::post(const ses::AccessRequest& request) {
  if (unsent_.size() + sent_.size() >= context_.config.send_queue_size) return false;
  const bool reads = request.access == ses::Access::kRead;
  unsent_.push_back({.envelope = {.kind = reads ? ses::Kind::kRead : ses::Kind::kWrite,
                                  .job = context_.config.job,
                                  .sequence = context_.port,
                                  .length = request.length,
                                  .tag = request.key,
                                  .address = request.address},
                     .memory = ses::Buffers{reads ? request.results : request.source},
                     .cookie = request.cookie});
  return true;
}

bool RudiFlow::on_response(const RudiResponse& response, Time now) {
  const auto packet = std::ranges::find(in_flight_, response.packet_id, &Packet::id);
  if (packet == in_flight_.end()) return false;
  const auto operation = packet->operation;
  const bool has_data = response.verdict == ses::Verdict::kOk && operation->envelope.kind == ses::Kind::kRead;
  if (response.data.size() != (has_data ? packet->length : 0)) return false;

  last_heard_ = now;
  if (!response.for_resend) rtt_.add(now - packet->first_sent);
  context_.counters.rx_placed_bytes += operation->memory.write(packet->offset, response.data);
  if (operation->status == ses::Status::kOk) operation->status = ses::status_of(response.verdict);
  in_flight_.erase(packet);

  const bool all_sent = operation->next_offset == operation->envelope.length;
  if (--operation->unanswered == 0 && (all_sent || operation->status != ses::Status::kOk)) {
    complete(*operation, operation->status);
    (all_sent ? sent_ : unsent_).erase(operation);
  }
  return true;
}

void RudiFlow::let_go(const ses::CookieFilter& matches) noexcept {
  const auto is_theirs = [&](const Packet& packet) { return matches(packet.operation->cookie); };
  in_flight_.erase(std::ranges::remove_if(in_flight_, is_theirs).begin(), in_flight_.end());
  for (std::list<Operation>* operations : {&sent_, &unsent_}) {
    operations->remove_if([&](const Operation& operation) {
      const bool ends = matches(operation.cookie);
      if (ends) complete(operation, ses::Status::kCancelled);
      return ends;
    });
  }
}

void RudiFlow::fail(ses::Status status) noexcept {
  sent_.splice(sent_.end(), unsent_);
  for (const Operation& operation : sent_) complete(operation, status);
}

Time RudiFlow::advance(Time now) {
  if (patience_.exhausted(waiting_since(), now)) {
    ++context_.counters.peer_failures;
    fail(cause_at_send_timeout(context_, peer_, [&](Duration within) { return now - last_heard_ < within; }));
    return kNever;
  }
  for (Packet& packet : in_flight_) {
    if (std::min(now, context_.read_up_to) >= packet.resend_at) send(packet, now);
  }
  while (!unsent_.empty() && in_flight_.size() < kWindow && unsent_.front().status == ses::Status::kOk) {
    const auto operation = unsent_.begin();
    const std::size_t length = std::min(max_payload_, operation->envelope.length - operation->next_offset);
    send(in_flight_.emplace_back(Packet{operation, ++context_.last_rudi_packet, operation->next_offset, length, now}),
         now);
    ++operation->unanswered;
    operation->next_offset += length;
    if (operation->next_offset == operation->envelope.length) sent_.splice(sent_.end(), unsent_, operation);
  }
  context_.out.flush();

  Time deadline = patience_.deadline(waiting_since());
  for (const Packet& packet : in_flight_) deadline = std::min(deadline, packet.resend_at);
  return deadline;
}

void RudiFlow::send(Packet& packet, Time now) {
  const bool again = packet.resend_at != Time{};
  packet.resend_at = now + pds::backoff(rtt_.slow(4) + pds::kMinRetransmitTimeout, now - packet.first_sent);
  ++context_.counters.idempotent_packets;
  if (again) tally_.count(&Counters::retransmits);

  ses::Envelope envelope = packet.operation->envelope;
  envelope.address += packet.offset;
  envelope.length = packet.length;
  const std::size_t size = kHeaderSize + envelope.payload_size();
  pds::Transmitter& out = context_.out;
  if (!out.burst_takes(size)) out.begin_burst(peer_, out.rotate_entropy(), net::kMaxBurstBytes, &tally_);
  const MutableBytes room = wire::Builder<Rudi>{}
                                .set(Rudi::kType, wire::PdsType::kRudiRequest)
                                .set(Rudi::kNextHeader, wire::NextHeader::kStandardRequest)
                                .set(Rudi::kRetransmitted, again)
                                .set(Rudi::kPacketId, packet.id)
                                .write(out.add_packet(size, kHeaderSize, true));
  ses::write_header(envelope, {}, room);
  packet.operation->memory.for_each(packet.offset, envelope.payload_size(), [&](Bytes piece) { out.add_piece(piece); });
}

void RudiFlow::complete(const Operation& operation, ses::Status status) const noexcept {
  context_.services.sink->complete({.cookie = operation.cookie, .status = status, .peer = peer_});
}

}  // namespace uet::core
