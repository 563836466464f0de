#include "core/in_flow.hpp"

#include "core/silence_causes.hpp"

namespace uet::core {

using wire::Control;
using wire::ControlType;
using wire::NackCode;
using wire::Opening;

InFlow::InFlow(Context& context, pds::Tally& tally, const net::Address& from, const wire::View<Opening>& opening,
               Time now)
    : context_{context},
      tally_{tally},
      from_{from},
      incarnation_{opening[Opening::kIncarnation]},
      flow_{opening[Opening::kFlow]},
      last_heard_{now},
      assembler_{from,
                 {flow_, opening[Opening::kOldestSequence]},
                 opening[Opening::kOrdered],
                 context.intake,
                 context.counters} {}

InFlow::~InFlow() {
  for (const auto& [sequence, held] : held_) context_.counters.held_bytes -= footprint(held.ses_bytes.size());
}

bool InFlow::is_opened_by(const wire::View<Opening>& opening) const noexcept {
  return opening[Opening::kIncarnation] == incarnation_ && opening[Opening::kFlow] == flow_;
}

pds::Target* InFlow::find_if(auto matches) noexcept {
  const auto found = std::ranges::find_if(pdcs_, matches, &Pdc::target);
  return found == pdcs_.end() ? nullptr : &found->target;
}

pds::Target* InFlow::find(wire::PdcId local) noexcept {
  return find_if([&](const pds::Target& target) { return target.link().local == local; });
}

pds::Target* InFlow::find(wire::PdcId remote, wire::Psn start) noexcept {
  return find_if([&](const pds::Target& target) { return target.link().remote == remote && target.start() == start; });
}

pds::Target* InFlow::owing_target() noexcept {
  return find_if([](const pds::Target& target) { return target.ack_deadline() != kNever; });
}

Time InFlow::ack_deadline() const noexcept {
  Time deadline = kNever;
  for (const Pdc& pdc : pdcs_) deadline = std::min(deadline, pdc.target.ack_deadline());
  return deadline;
}

pds::Target& InFlow::open(PdcTable::Lease lease, wire::PdcId remote, wire::Psn start, pds::Mode mode, Time now) {
  const pds::Link link{from_, lease.id(), remote};
  pdcs_.push_back({std::move(lease), {link, start, mode, context_.out, tally_}});
  context_.closed_pdcs.reserve(pds::ClosedPdcs::name(from_, incarnation_, remote, start), now);
  context_.closed_pdcs.reserve(pds::ClosedPdcs::name(link), now);
  context_.closed_pdcs.reserve(pds::ClosedPdcs::name(from_, incarnation_, flow_), now);
  return pdcs_.back().target;
}

void InFlow::close_if(auto matches, ses::Status status, Time now) {
  const std::size_t closed = pdcs_.remove_if([&](Pdc& pdc) {
    if (!matches(pdc)) return false;
    const pds::Link& link = pdc.target.link();
    context_.closed_pdcs.add(pds::ClosedPdcs::name(from_, incarnation_, link.remote, pdc.target.start()), now);
    context_.closed_pdcs.add(pds::ClosedPdcs::name(link), now);
    return true;
  });
  if (closed == 0 || !pdcs_.empty()) return;
  // A message that is given up must not begin again on the other lane.
  const auto name = pds::ClosedPdcs::name(from_, incarnation_, flow_);
  if (waits() || status == ses::Status::kNoMemory) {
    context_.closed_pdcs.add(name, now);
  } else {
    context_.closed_pdcs.unreserve(name);
  }
  assembler_.abandon(status);
}

void InFlow::close(const pds::Target& target, Time now) {
  close_if([&](const Pdc& pdc) { return &pdc.target == &target; }, ses::Status::kPeerReset, now);
}

void InFlow::on_request(pds::Target& target, const RequestPacket& packet, Time now) {
  last_heard_ = now;
  if (!target.admit(packet.arrival, now)) return;
  if (context_.leaving) return target.refuse(packet.arrival, NackCode::kClosingInError);

  const ses::Sequence sequence = assembler_.sequence_of(packet.request);
  if (!assembler_.in_turn(sequence)) return hold(target, packet, sequence, now);
  if (!assembler_.has_room_for(packet.request)) {
    if (!std::exchange(warned_of_limit_, true)) {
      context_.services.sink->warn(
          from_, "must wait, since a completion queue is full or the limit on unexpected messages has been reached");
    }
    return target.refuse(packet.arrival, NackCode::kNoMessageState);
  }

  ses::VerdictWriter verdicts;
  assembler_.deliver(packet.request, verdicts);
  target.accept(packet.arrival, verdicts.finish(sequence), now);
  if (!held_.empty()) release_held(now);
}

bool InFlow::on_control(pds::Target& target, const wire::View<Control>& control, Duration waited, Time now) {
  const wire::Psn payload{control[Control::kPayload]};
  last_heard_ = now;
  switch (control[Control::kControlType]) {
    case ControlType::kProbe:
      target.on_probe(payload, control[Control::kProbeOpaque], waited, now);
      return true;
    case ControlType::kAckRequest:
      target.on_ack_request(control[Control::kPsn], now);
      return true;
    case ControlType::kCreditRequest:
      on_demand({control[Control::kCccId], control[Control::kCreditTarget]}, now);
      // Our last credit may have been lost.
      send_credit(now);
      return true;
    case ControlType::kClear:
      target.clear(payload, now);
      return true;
    case ControlType::kClose:
      if (!target.on_close(control[Control::kPsn], now)) return false;
      close(target, now);
      return true;
    default:
      return false;
  }
}

bool InFlow::on_nack(pds::Target& target, const wire::View<wire::Nack>& nack, Time now) {
  if (nack[wire::Nack::kCode] != NackCode::kUnknownPdc || nack[wire::Nack::kPsn] != target.start()) return false;
  close(target, now);
  return true;
}

bool InFlow::contest(std::uint64_t incarnation) noexcept {
  if (incarnation == incarnation_ || ended()) return false;
  contested_ = true;
  return true;
}

void InFlow::send_keep_alives(Time now) noexcept {
  last_keep_alive_ = now;
  contested_ = false;
  for (Pdc& pdc : pdcs_) pdc.target.send_keep_alive(now);
}

Time InFlow::overdue_from() const noexcept {
  return last_heard_ + pds::keep_alive_interval(context_.config.peer_timeout) +
         (waits() ? 0ns : context_.config.idle_timeout + pds::kFarewellTime);
}

Time InFlow::keep_alive_deadline() const noexcept {
  if (contested_) return last_keep_alive_ + pds::kMinRetransmitTimeout;
  // Where nothing waits we only want our memory back, and ask ever more seldom.
  const Duration leisure = waits() ? 0ns : (last_keep_alive_ - last_heard_) / 2;
  return std::max(overdue_from(),
                  last_keep_alive_ + std::max(leisure, pds::keep_alive_interval(context_.config.peer_timeout)));
}

void InFlow::advance(Time now) {
  if (patience_.exhausted(last_heard_, now)) {
    return abort(cause_at_timeout(context_, from_), now);
  }
  if (now >= keep_alive_deadline()) send_keep_alives(now);
  for (Pdc& pdc : pdcs_) {
    if (now >= pdc.target.ack_deadline()) pdc.target.send_ack(now);
  }
  if (!context_.leaving) return;
  close_if([&](Pdc& pdc) { return !pdc.farewell->advance(context_.out, now); }, ses::Status::kCancelled, now);
}

Time InFlow::deadline() const noexcept {
  Time deadline = std::min({patience_.deadline(last_heard_), keep_alive_deadline(), ack_deadline()});
  for (const Pdc& pdc : pdcs_) {
    if (pdc.farewell) deadline = std::min(deadline, pdc.farewell->deadline());
  }
  return deadline;
}

void InFlow::abort(ses::Status status, Time now) {
  close_if([](const Pdc&) { return true; }, status, now);
}

void InFlow::leave(Time now) {
  for (Pdc& pdc : pdcs_) {
    if (pdc.target.ack_deadline() != kNever) pdc.target.send_ack(now);
    pdc.farewell.emplace(pdc.target.link(), ControlType::kCloseRequest, pdc.target.start(), pds::kMinRetransmitTimeout,
                         now);
  }
}

void InFlow::send_credit(Time now) noexcept {
  if (pdcs_.empty()) return;
  ++context_.counters.credits_sent;
  pds::Target& newest = pdcs_.back().target;
  auto credit = newest.link().control(ControlType::kCredit, {});
  credit.set(Control::kCredit, ledger.given().units).set(wire::kCreditCccId, ledger.given().epoch);
  newest.send_control(credit.bytes(), now);
}

void InFlow::hold(pds::Target& target, const RequestPacket& packet, ses::Sequence sequence, Time now) {
  const std::size_t size = footprint(packet.ses_bytes.size());
  if (context_.counters.held_bytes + size > context_.config.held_bytes) {
    return target.refuse(packet.arrival, NackCode::kNoPacketBuffer);
  }
  held_.emplace(sequence, Held{target.link().local,
                               packet.arrival.psn,
                               packet.next_header,
                               {packet.ses_bytes.begin(), packet.ses_bytes.end()}});
  context_.counters.held_bytes += size;
  ++context_.counters.rx_held;
  target.accept_pending(packet.arrival, now);
}

void InFlow::release_held(Time now) {
  for (auto next = held_.begin(); next != held_.end() && assembler_.in_turn(next->first); next = held_.erase(next)) {
    const Held& held = next->second;
    ses::VerdictWriter verdicts;
    assembler_.deliver(*ses::Request::parse(held.next_header, held.ses_bytes), verdicts);
    if (pds::Target* target = find(held.pdc)) target->resolve(held.psn, verdicts.finish(next->first), now);
    context_.counters.held_bytes -= footprint(held.ses_bytes.size());
  }
}

}  // namespace uet::core
