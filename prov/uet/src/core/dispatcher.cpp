#include "core/dispatcher.hpp"

#include "util/memory.hpp"

namespace uet::core {
namespace {

using wire::NackCode;
using wire::Opening;
using wire::PdsType;
using wire::View;

/// From our side. The peer's port is the packet's source port.
template <class Layout>
pds::Link link_of(const net::Address& source, const View<Layout>& header) noexcept {
  return {source, header[Layout::kDestinationPdc], header[Layout::kSourcePdc]};
}

cc::CreditTotal demand_of(const View<wire::CcRequest>& header) noexcept {
  return {header[wire::CcRequest::kCccId], header[wire::CcRequest::kCreditTarget]};
}

pds::Arrival arrival_of(const net::Packet& packet, const View<wire::Request>& header, double backlog) noexcept {
  using wire::Request;
  return {.mode = is_rod(header[Request::kType]) ? pds::Mode::kRod : pds::Mode::kRud,
          .psn = header[Request::kPsn],
          .size = packet.bytes.size(),
          .retransmitted = header[Request::kRetransmitted],
          .marked = packet.congestion_experienced,
          .ack_within = header[Request::kAckRequested] ? 0ns : pds::kAckDelay,
          .waited = packet.waited,
          .backlog = backlog};
}

/// An ACK waits longer where the application is apt to send something that it can ride with.
Duration ack_delay_for(Peer& sender, const ses::Request& request, bool is_awaited, Time now) noexcept {
  if (is_awaited) return request.first.last && sender.prompt_replies.on_message(now) ? pds::kReplyGrace : 0ns;
  return request.is_one_whole_message() && sender.return_visits.on_message(now) ? pds::kLongestAckDelay
                                                                                : pds::kAckDelay;
}

wire::Psn cleared_by(const View<wire::Request>& header) noexcept {
  return header[wire::Request::kPsn] + std::min<int>(header[wire::Request::kClearPsnOffset], -1);
}

}  // namespace

void Dispatcher::dispatch(const net::Packet& packet, Time now) noexcept {
  Counters& counters = context_.counters;
  ++counters.rx_packets;
  counters.rx_bytes += packet.bytes.size();
  packet_ = &packet;
  now_ = now;
  sender_ = nullptr;
  Outcome outcome = Outcome::kTaken;
  if (!with_memory([&] { outcome = route(packet, now); })) {
    // Part of it may have taken effect, so it must not be taken again.
    peers_.prediction.forget();
    if (sender_ != nullptr) return sender_->fail_for_memory(now);
    ++counters.out_of_memory;
  }
  if (outcome == Outcome::kTaken) return;
  const pds::Tally::Counter reason = outcome == Outcome::kMalformed ? &Counters::rx_malformed : &Counters::rx_stray;
  ++(counters.*reason);
  if (sender_ != nullptr) ++(sender_->tally().peer().*reason);
}

Outcome Dispatcher::route(const net::Packet& packet, Time now) {
  if (peers_.prediction.recognizes(packet)) return on_predicted(packet, now);
  peers_.prediction.forget();
  const auto prologue = View<wire::Prologue>::parse(packet.bytes);
  if (!prologue || packet.bytes.size() > wire::kMaxPacketSize) return Outcome::kMalformed;
  const PdsType type = (*prologue)[wire::Prologue::kType];
  if ((type == PdsType::kUudRequest) != (context_.config.delivery == Delivery::kDatagram)) return Outcome::kMalformed;
  if (packet.trim != net::Trim::kNone) return is_pdc_request(type) ? on_trimmed(packet) : Outcome::kStray;
  if (is_pdc_request(type)) return on_request(packet, now);
  switch (type) {
    case PdsType::kUudRequest:
      return take_datagram(context_, packet);
    case PdsType::kRudiRequest:
      return serve_rudi(context_, packet);
    case PdsType::kRudiResponse:
      return on_rudi_response(packet, now);
    case PdsType::kAck:
    case PdsType::kAckCc:
      return on_ack(packet, now);
    case PdsType::kNack:
      return on_nack(packet, now);
    case PdsType::kControl:
      return on_control(packet, now);
    default:
      return Outcome::kMalformed;
  }
}

Outcome Dispatcher::on_request(const net::Packet& packet, Time now) {
  using wire::Request;
  const auto header = View<Request>::parse(packet.bytes);
  if (!header || (*header)[Request::kSourcePdc] == wire::PdcId::kNone) return Outcome::kMalformed;

  Bytes body = header->rest();
  std::optional<View<wire::CcRequest>> with_demand;
  if (carries_demand((*header)[Request::kType])) {
    with_demand = View<wire::CcRequest>::parse(packet.bytes);
    if (!with_demand) return Outcome::kMalformed;
    body = with_demand->rest();
  }
  std::optional<View<Opening>> opening;
  if ((*header)[Request::kSyn]) {
    opening = View<Opening>::parse(body.last(std::min(body.size(), Opening::kSize)));
    if (!opening || (*opening)[Opening::kVersion] != wire::kExtensionVersion) return Outcome::kMalformed;
    body = body.first(body.size() - Opening::kSize);
  }
  const auto request = ses::Request::parse((*header)[Request::kNextHeader], body);
  if (!request) return Outcome::kMalformed;
  if (const auto ack = View<wire::AckCc>::parse(request->ack)) on_bundled_ack(packet, *ack, now);

  pds::Arrival arrival = arrival_of(packet, *header, context_.backlog);
  const pds::Link link = link_of(packet.source, *header);
  const auto [flow, target] =
      opening ? find_or_open_target(packet.source.ip, *header, *opening, arrival.mode, now) : find_target(link);
  if (target == nullptr)
    return opening ? Outcome::kStray : refuse_unknown(link, arrival.psn, arrival.retransmitted, now);

  arrival.ack_within = ack_delay_for(*sender_, *request, (*header)[Request::kAckRequested], now);
  if (with_demand) {
    context_.credit_pacer.on_arrival(wire::nominal_size(arrival.size), arrival.retransmitted, now - packet.waited);
    flow->on_demand(demand_of(*with_demand), now);
  }
  if (!sender_->may_request(*request)) {
    target->refuse(arrival, NackCode::kNoResource);
    return Outcome::kTaken;
  }
  if (!opening) target->clear(cleared_by(*header), now);
  if (!opening && !with_demand && sender_->trusted())
    peers_.prediction.learn(packet, *request, {sender_, {flow, target}});
  flow->on_request(*target, {arrival, (*header)[Request::kNextHeader], body, *request}, now);
  return Outcome::kTaken;
}

Outcome Dispatcher::on_predicted(const net::Packet& packet, Time now) {
  const auto header = wire::View<wire::Request>::parse(packet.bytes);
  if (!header) return Outcome::kMalformed;
  const auto [flow, target] = peers_.prediction.route().inbound;
  hear(peers_.prediction.route().sender);
  target->clear(cleared_by(*header), now);
  flow->on_request(*target,
                   {arrival_of(packet, *header, context_.backlog), (*header)[wire::Request::kNextHeader],
                    header->rest(), peers_.prediction.request()},
                   now);
  return Outcome::kTaken;
}

/// Nothing vouches for a trimmed packet, so it opens nothing and changes nothing. It only draws a NACK.
Outcome Dispatcher::on_trimmed(const net::Packet& packet) {
  using wire::Request;
  const auto header = View<Request>::parse(packet.bytes);
  if (!header) return Outcome::kMalformed;
  pds::Link link = link_of(packet.source, *header);
  if ((*header)[Request::kSyn]) {
    link = {.peer = {packet.source.ip, (*header)[wire::kSynListeningPort]}, .remote = link.remote};
  } else if (const pds::Target* target = find_target(link).target) {
    link = target->link();
  } else {
    return Outcome::kStray;
  }
  ++context_.counters.trims_received;
  if (Peer* peer = peers_.find(link.peer)) ++peer->tally().peer().trims_received;
  context_.out.send_nack(link, packet.trim == net::Trim::kLastHop ? NackCode::kTrimmedLastHop : NackCode::kTrimmed,
                         (*header)[Request::kPsn], (*header)[Request::kRetransmitted]);
  return Outcome::kTaken;
}

void Dispatcher::on_bundled_ack(const net::Packet& packet, const View<wire::AckCc>& ack, Time now) {
  Peer* peer = ack[wire::AckCc::kType] == PdsType::kAckCc ? peer_of(link_of(packet.source, ack)) : nullptr;
  if (OutFlow* flow = peer != nullptr ? peer->out_flow() : nullptr) flow->keep_ack(ack, now - packet.waited, now);
}

Outcome Dispatcher::on_ack(const net::Packet& packet, Time now) {
  const auto ack = View<wire::Ack>::parse(packet.bytes);
  if (!ack) return Outcome::kMalformed;
  const pds::Link link = link_of(packet.source, *ack);
  Peer* peer = peer_of(link);
  if (peer == nullptr) return Outcome::kStray;
  if ((*ack)[wire::Ack::kType] == PdsType::kAck) {
    return peer->on_close_answer(link.local, (*ack)[wire::Ack::kPsn]) ? Outcome::kTaken : Outcome::kStray;
  }

  const auto selective = View<wire::AckCc>::parse(packet.bytes);
  if (!selective) return Outcome::kMalformed;
  OutFlow* flow = peer->out_flow();
  return flow != nullptr && flow->on_ack(*selective, packet.waited, now) ? Outcome::kTaken : Outcome::kStray;
}

Outcome Dispatcher::on_nack(const net::Packet& packet, Time now) {
  const auto nack = View<wire::Nack>::parse(packet.bytes);
  if (!nack) return Outcome::kMalformed;
  const pds::Link link = link_of(packet.source, *nack);
  Peer* peer = peer_of(link);
  if (peer == nullptr) return Outcome::kStray;
  if (peer->on_close_answer(link.local, (*nack)[wire::Nack::kPsn])) return Outcome::kTaken;
  // A stranger's PDCs end only by timeout, which bounds how many closed ones it can make us remember.
  if (const auto [flow, target] = peer->find_target(link.local); target != nullptr) {
    return peer->trusted() && flow->on_nack(*target, *nack, now) ? Outcome::kTaken : Outcome::kStray;
  }
  OutFlow* flow = peer->out_flow();
  return flow != nullptr && flow->on_nack(*nack, now) ? Outcome::kTaken : Outcome::kStray;
}

Outcome Dispatcher::on_control(const net::Packet& packet, Time now) {
  using wire::Control;
  using wire::ControlType;
  const auto control = View<Control>::parse(packet.bytes);
  if (!control || (*control)[Control::kSyn]) return Outcome::kMalformed;
  const pds::Link link = link_of(packet.source, *control);
  const ControlType type = (*control)[Control::kControlType];

  if (type == ControlType::kChallenge || type == ControlType::kEcho) return on_introduction(*control);
  if (type == ControlType::kClearRequest) return on_clear_request(link, *control);
  if (type == ControlType::kCloseRequest || type == ControlType::kCredit) {
    Peer* peer = peer_of(link);
    OutFlow* flow = peer != nullptr ? peer->out_flow() : nullptr;
    return flow != nullptr && flow->on_control(link, *control, now) ? Outcome::kTaken : Outcome::kStray;
  }
  if (const auto [flow, target] = find_target(link); target != nullptr) {
    if (type == ControlType::kClose && !sender_->trusted()) return Outcome::kStray;
    return flow->on_control(*target, *control, packet.waited, now) ? Outcome::kTaken : Outcome::kStray;
  }
  if (!(*control)[Control::kAckRequested]) return Outcome::kStray;
  const wire::Psn psn =
      type == ControlType::kProbe ? wire::Psn{(*control)[Control::kPayload]} : (*control)[Control::kPsn];
  return refuse_unknown(link, psn, (*control)[Control::kRetransmitted], now);
}

Outcome Dispatcher::on_rudi_response(const net::Packet& packet, Time now) {
  const std::optional<RudiResponse> response = RudiResponse::parse(packet);
  if (!response) return Outcome::kMalformed;
  Peer* peer = hear(peers_.find(response->from));
  if (peer == nullptr || peer->rudi_flow() == nullptr) return Outcome::kStray;
  return peer->rudi_flow()->on_response(*response, now) ? Outcome::kTaken : Outcome::kStray;
}

Outcome Dispatcher::on_clear_request(const pds::Link& link, const View<wire::Control>& request) noexcept {
  Peer* peer = peer_of(link);
  if (peer != nullptr && peer->out_flow() != nullptr && peer->out_flow()->on_clear_request(link))
    return Outcome::kTaken;
  context_.out.send_nack({.peer = {link.peer.ip, request[wire::kControlListeningPort]}, .remote = link.remote},
                         NackCode::kUnknownPdc, request[wire::Control::kPsn], false);
  return Outcome::kStray;
}

Outcome Dispatcher::on_introduction(const View<wire::Control>& control) noexcept {
  const net::Address from{packet_->source.ip, control[wire::kControlListeningPort]};
  Peer* peer = peers_.find(from);
  if (control[wire::Control::kControlType] == wire::ControlType::kEcho) {
    if (!context_.introductions.on_echo(from, control[wire::kToken])) return Outcome::kStray;
    if (peer != nullptr) peer->trust();
  } else {
    // Otherwise packets that were forged in our name would make us vouch for them.
    if (peer == nullptr || !peer->trusted()) return Outcome::kStray;
    context_.introductions.echo(from, control[wire::kToken]);
  }
  hear(peer);
  return Outcome::kTaken;
}

/// Takes `peer`, unless that is null, for the packet's sender. It is woken, since the packet is about to change it.
Peer* Dispatcher::hear(Peer* peer) noexcept {
  if (peer == nullptr) return nullptr;
  if (std::exchange(sender_, peer) == nullptr) peer->on_heard(*packet_, now_);
  peers_.wake(*peer);
  return peer;
}

/// The one that owns the link's local end.
Peer* Dispatcher::peer_of(const pds::Link& link) noexcept {
  auto* peer = static_cast<Peer*>(context_.pdcs.find(link.local));
  return peer != nullptr && peer->address().ip == link.peer.ip ? hear(peer) : nullptr;
}

Peer::Inbound Dispatcher::find_target(const pds::Link& link) noexcept {
  Peer* peer = peer_of(link);
  const Peer::Inbound inbound = peer != nullptr ? peer->find_target(link.local) : Peer::Inbound{};
  return inbound.target != nullptr && inbound.target->link().remote == link.remote ? inbound : Peer::Inbound{};
}

Peer::Inbound Dispatcher::find_or_open_target(const net::Ip& source, const View<wire::Request>& header,
                                              const View<Opening>& opening, pds::Mode mode, Time now) {
  using wire::Request;
  const pds::Link link{.peer = {source, opening[Opening::kListeningPort]}, .remote = header[Request::kSourcePdc]};
  const wire::Psn start = header[Request::kPsn] - header[Request::kPsnOffset];
  const auto refuse = [&](NackCode code) {
    context_.out.send_nack(link, code, header[Request::kPsn], header[Request::kRetransmitted]);
    return Peer::Inbound{};
  };
  Peer* peer = hear(peers_.find(link.peer));
  if (peer != nullptr) {
    if (const Peer::Inbound known = peer->find_target(opening, link.remote, start); known.target) return known;
  }
  const auto has_closed = [&](auto... what) {
    return context_.closed_pdcs.contains(pds::ClosedPdcs::name(link.peer, opening[Opening::kIncarnation], what...),
                                         now);
  };
  if (context_.leaving || has_closed(link.remote, start) || has_closed(opening[Opening::kFlow])) {
    return refuse(NackCode::kClosingInError);
  }

  if (peer == nullptr) {
    const bool trusted = context_.introductions.trusts(link.peer);
    if (!trusted && context_.out.allowances().size() >= Introductions::kMostStrangers) {
      context_.introductions.challenge(link.peer);
      return refuse(NackCode::kNoPdc);
    }
    peer = hear(&peers_.add(link.peer, trusted, now));
  }
  return peer->may_open(opening) ? peer->open_target(opening, link.remote, start, mode, now) : refuse(NackCode::kNoPdc);
}

/// Only a PDC that we cannot have known invites the peer to send its packets again on a new one.
Outcome Dispatcher::refuse_unknown(const pds::Link& link, wire::Psn psn, bool retransmitted, Time now) noexcept {
  const bool closed = context_.closed_pdcs.contains(pds::ClosedPdcs::name(link), now);
  context_.out.send_nack({.peer = link.peer, .remote = link.remote},
                         closed ? NackCode::kClosingInError : NackCode::kUnknownPdc, psn, retransmitted);
  return Outcome::kStray;
}

}  // namespace uet::core
