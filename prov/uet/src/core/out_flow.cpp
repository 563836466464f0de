#include "core/out_flow.hpp"

#include "core/peer.hpp"
#include "core/silence_causes.hpp"
#include "util/memory.hpp"

namespace uet::core {

using ses::Lane;

OutFlow::OutFlow(Context& context, Peer& peer, const net::Address& address, std::list<ClosingPdc>& closing, Time now)
    : context_{context},
      peer_{peer},
      address_{address},
      closing_{closing},
      sprays_each_packet_{context.out.sink().sprays_each_packet()},
      congestion_{context.config.congestion,
                  wire::nominal_size(packet_size_),
                  {context.out.sink().entropy_count(), mode() == pds::Mode::kRud, context.random()}},
      outbox_{{.peer = address,
               .first = {++context.last_flow, context.random() & UINT32_MAX},
               .ordered = context.config.ordered,
               .after_write_order = context.config.after_write_order,
               .write_after_read_order = context.config.write_after_read_order,
               .packet_size = size_without_demand()},
              context.services},
      last_mtu_check_{now - kMtuCheckAfterLoss} {}

ses::Outbox& OutFlow::outbox(std::uint64_t size, Time now) {
  if (!knows_route_ && (size > kMessageSizeOfAnyRoute || !quiet())) fit_to_route(now);
  if (!waits()) {
    close_idle(now);
    last_keep_alive_ = now;
  }
  return outbox_;
}

void OutFlow::keep_ack(const wire::View<wire::AckCc>& ack, Time arrival, Time now) {
  take_kept_ack(now);
  kept_ack_.emplace().arrival = arrival;
  std::ranges::copy(ack.bytes(), kept_ack_->bytes.data());
}

void OutFlow::take_kept_ack(Time now) {
  if (!kept_ack_) return;
  const KeptAck kept = *std::exchange(kept_ack_, std::nullopt);
  on_ack(*wire::View<wire::AckCc>::parse(kept.bytes), now - kept.arrival, now);
}

bool OutFlow::has_nothing_to_send() const noexcept {
  return outbox_.backlog() <= 1 && outbox_.packer().unsent_bytes() == 0 && !has_work(Lane::kSmall) &&
         !has_work(Lane::kBulk);
}

bool OutFlow::on_ack(const wire::View<wire::AckCc>& ack, Duration waited, Time now) {
  take_kept_ack(now);
  const std::optional<Lane> lane = lane_of(ack[wire::AckCc::kDestinationPdc]);
  if (!lane) return false;
  Pdc& acked = *pdc(*lane);
  if (!acked.initiator.on_ack(ack, waited, now)) return false;

  const auto response = wire::View<wire::Response>::parse(ack.rest());
  if (response && ack[wire::AckCc::kNextHeader] == wire::NextHeader::kResponse && !ack[wire::AckCc::kAnswersProbe]) {
    if (pds::Cargo* cargo = acked.initiator.on_response(ack[wire::AckCc::kPsn] + ack[wire::AckCc::kAckPsnOffset])) {
      note_delivery(now);
      outbox_.on_response(*lane, *cargo, ses::VerdictReader{*response});
    }
  }
  bool finished = false;
  for (; const std::optional<pds::Load> load = acked.initiator.take_finished(); finished = true) {
    if (load->last()) outbox_.on_finished(*lane, *load);
  }
  if (finished) {
    acked.last_used = now;
    note_delivery(now);
  }
  return true;
}

bool OutFlow::on_nack(const wire::View<wire::Nack>& nack, Time now) {
  take_kept_ack(now);
  const std::optional<Lane> lane = lane_of(nack[wire::Nack::kDestinationPdc]);
  if (!lane) return false;
  pds::Initiator& initiator = pdc(*lane)->initiator;
  const pds::Fate fate = initiator.on_nack(nack, now);
  if (fate == pds::Fate::kForgotten) on_forgotten(initiator.last_heard(), now);
  if (fate == pds::Fate::kBroken) fail(ses::Status::kPeerReset, now);
  return true;
}

bool OutFlow::on_control(const pds::Link& link, const wire::View<wire::Control>& control, Time now) noexcept {
  const std::optional<Lane> lane = lane_of(link.local);
  if (!lane) return false;
  const pds::Initiator& initiator = pdc(*lane)->initiator;
  const bool named = initiator.link().remote == link.remote;
  if (control[wire::Control::kControlType] == wire::ControlType::kCloseRequest) {
    peer_leaving_ = peer_leaving_ || named;
    return named;
  }
  // The first credit may come before the first ACK.
  if (!congestion_.credit || !(named || initiator.opening())) return false;
  congestion_.credit->on_grant({control[wire::kCreditCccId], control[wire::Control::kCredit]});
  for (std::optional<Pdc>& each : pdcs_) {
    if (each) each->initiator.on_credit(now);
  }
  return true;
}

bool OutFlow::on_clear_request(const pds::Link& link) noexcept {
  const std::optional<Lane> lane = lane_of(link.local);
  if (!lane) return false;
  pds::Initiator& initiator = pdc(*lane)->initiator;
  if (!initiator.opening() && initiator.link().remote != link.remote) return false;
  initiator.on_clear_request();
  return true;
}

bool OutFlow::has_sent(const wire::View<wire::ForwardHeader>& header) const noexcept {
  return std::ranges::any_of(pdcs_, [&](const auto& each) { return each && each->initiator.has_sent(header); });
}

void OutFlow::send_keep_alives(bool all, Time now) noexcept {
  last_keep_alive_ = now;
  for (std::optional<Pdc>& each : pdcs_) {
    // Packets under way draw probes of their own, except while their PDC opens.
    if (each && (each->initiator.empty() || each->initiator.opening() || all)) each->initiator.send_keep_alive(now);
  }
}

void OutFlow::advance(pds::Target* ack_for, Time now) {
  if (kept_ack_) {
    const std::optional<Pdc>& small = pdc(Lane::kSmall);
    const bool replies = small && !small->initiator.opening() && !small->initiator.has_queued() &&
                         outbox_.packer().has_unsent(Lane::kSmall) && outbox_.packer().depth() <= 2;
    if (replies) transmit(ack_for, now);
    take_kept_ack(now);
  }
  if (has_timed_out(now)) return fail(cause_of_timeout(), now);
  if (quiet()) {
    if (peer_leaving_) return abort(ses::Status::kPeerReset, now);
    close_idle(now);
  }
  if (now >= keep_alive_deadline()) send_keep_alives(false, now);
  for (std::optional<Pdc>& each : pdcs_) {
    if (each) each->initiator.advance(std::min(now, context_.read_up_to), now);
  }
  transmit(ack_for, now);
  for (std::optional<Pdc>& each : pdcs_) {
    if (each) each->initiator.flush_clear();
  }
}

Time OutFlow::deadline() const noexcept {
  Time deadline = std::min({resume_, patience_.deadline(silent_since()), keep_alive_deadline()});
  for (const std::optional<Pdc>& each : pdcs_) {
    if (each) deadline = std::min({deadline, each->initiator.deadline(), idle_deadline(*each)});
  }
  return deadline;
}

void OutFlow::abort(ses::Status status, Time now) {
  for (std::optional<Pdc>& each : pdcs_) close(each, now);
  outbox_.fail(status);
}

bool OutFlow::ended() const noexcept { return !pdcs_[0] && !pdcs_[1] && !waits(); }

std::optional<Lane> OutFlow::lane_of(wire::PdcId local) const noexcept {
  for (const Lane lane : kLanes) {
    if (pdc(lane) && pdc(lane)->lease.id() == local) return lane;
  }
  return std::nullopt;
}

void OutFlow::note_delivery(Time now) noexcept { context_.last_delivery = last_finished_ = now; }

/// Whether the process that has the peer's address now would wait for a message which the one before it took.
bool OutFlow::leaves_gap(Lane forgotten, Time last_heard) const noexcept {
  ses::Sequence start = outbox_.packer().oldest_sequence();
  for (const std::optional<Pdc>& each : pdcs_) {
    if (each && each->initiator.established() > last_heard) start = std::min(start, each->first_sequence);
  }
  return outbox_.packer().has_passed(forgotten, start);
}

/// Another process has the peer's address now. The one before it answered as late as `last_heard`, so the PDCs
/// established by then were with it. Their packets may go to the new one only if that gets whole messages, in an
/// unbroken sequence, that it cannot have seen.
void OutFlow::on_forgotten(Time last_heard, Time now) {
  // Once the new one has answered too, we cannot tell which of them holds what we wait for.
  const auto with_new = [&](const std::optional<Pdc>& each) {
    return each && !each->initiator.opening() && each->initiator.established() > last_heard;
  };
  if (outbox_.has_early_restarts() || (outbox_.awaits_peer() && std::ranges::any_of(pdcs_, with_new))) {
    return fail(ses::Status::kPeerReset, now);
  }
  for (const Lane lane : kLanes) {
    std::optional<Pdc>& stale = pdc(lane);
    if (!stale || stale->initiator.established() > last_heard) continue;
    if (leaves_gap(lane, last_heard)) return fail(ses::Status::kPeerReset, now);
    if (stale->initiator.empty() && !outbox_.packer().is_midway(lane)) {
      stale.reset();
    } else if (!stale->initiator.can_reopen(now) || !context_.pdcs.has_room_for(peer_)) {
      return fail(ses::Status::kPeerReset, now);
    } else {
      stale->lease = context_.pdcs.lease(peer_);
      stale->first_sequence = outbox_.packer().oldest_sequence();
      if (congestion_.credit) congestion_.credit->begin_epoch(congestion_.nscc.window());
      stale->initiator.reopen(stale->lease.id(), wire::Psn{context_.random()}, now);
    }
  }
  outbox_.fail_waits(ses::Status::kPeerReset);
}

void OutFlow::fail(ses::Status status, Time now) {
  ++context_.counters.peer_failures;
  context_.services.sink->warn(address_, ses::cause_of(status));
  const bool strands_peer = outbox_.holds_answers();
  abort(status, now);
  // Otherwise we would go on answering its keep-alives, and it would wait for ever.
  if (strands_peer) peer_.abort_in_flows(status, now);
}

void OutFlow::close(std::optional<Pdc>& pdc, Time now) {
  const auto say_farewell = [&] { closing_.push_back({std::move(pdc->lease), pdc->initiator.close(now)}); };
  // Without a farewell the target's keep-alive finds out.
  if (pdc && !pdc->initiator.opening() && !with_memory(say_farewell)) ++context_.counters.out_of_memory;
  pdc.reset();
}

void OutFlow::close_idle(Time now) {
  for (std::optional<Pdc>& each : pdcs_) {
    if (each && now >= idle_deadline(*each)) close(each, now);
  }
}

/// A PDC closes only while the whole flow is quiet: then the receiver may forget the flow with its last PDC, and
/// take its place in the sequence from the next opening.
Time OutFlow::idle_deadline(const Pdc& pdc) const noexcept {
  if (waits()) return kNever;
  return pdc.last_used + std::min(context_.config.idle_timeout, context_.config.peer_timeout / 2);
}

bool OutFlow::has_timed_out(Time now) noexcept {
  // A target that has timed out too, and forgotten the PDC since, would take a repeated SYN for a new one.
  const auto too_late_to_open = [&](const std::optional<Pdc>& each) {
    return each && each->initiator.opening() &&
           now - each->initiator.last_progress() >= context_.config.peer_timeout + pds::kPacketLifetime / 2;
  };
  return patience_.exhausted(silent_since(), now) || std::ranges::any_of(pdcs_, too_late_to_open);
}

ses::Status OutFlow::cause_of_timeout() const noexcept {
  return cause_at_send_timeout(context_, address_, [&](Duration within) {
    const auto loses_large = [&](const auto& each) { return each && each->initiator.loses_large_packets(within); };
    return std::ranges::any_of(pdcs_, loses_large);
  });
}

/// kNever if nothing is expected of the peer.
Time OutFlow::silent_since() const noexcept {
  Time stalest_busy = kNever;
  Time freshest{};
  for (const std::optional<Pdc>& each : pdcs_) {
    if (!each) continue;
    freshest = std::max(freshest, each->initiator.last_progress());
    if (!each->initiator.empty()) stalest_busy = std::min(stalest_busy, each->initiator.last_progress());
  }
  if (stalest_busy != kNever) return stalest_busy;
  return quiet() && outbox_.awaits_peer() ? freshest : kNever;
}

/// An empty PDC asks even while the other has work, which may be held up by what a restart has lost.
Time OutFlow::keep_alive_deadline() const noexcept {
  if (!waits()) return kNever;
  return std::max(last_finished_, last_keep_alive_) + pds::keep_alive_interval(context_.config.peer_timeout);
}

}  // namespace uet::core
