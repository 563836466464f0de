#include "core/out_flow.hpp"

#include "core/peer.hpp"
#include "core/request_writer.hpp"

namespace uet::core {
namespace {

using ses::Lane;

/// Sent in one turn, before other peers get theirs and the clock is read again.
constexpr std::size_t kTurnBytes = 96 * kKiB;
/// Gathered bytes that fill a segmented send, with room left for headers and padding.
constexpr std::size_t kFullBatch = 52 * kKiB;
/// The ACKs that a window asks for. They cost a system call each where packets go in bursts.
constexpr std::size_t kAcksPerWindow = 4;
constexpr std::size_t kAcksPerSprayedWindow = 16;
constexpr std::size_t kMostBytesPerAck = 512 * kKiB;
/// What a small packet counts for in that, so that a stream of them is acknowledged too.
constexpr std::size_t kLeastWeight = 2 * kKiB;
constexpr Duration kMtuCheckAfterLoss = 1ms;
constexpr Duration kMtuCheckInterval = 10ms;
constexpr int kKeepAlivesPerTimeout = 16;

}  // namespace

OutFlow::OutFlow(Context& context, Peer& peer, const net::Address& address, std::list<ClosingPdc>& closing, Time now)
    : context_{context},
      peer_{peer},
      address_{address},
      closing_{closing},
      packet_size_{context.packet_size(address)},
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

ses::Outbox& OutFlow::outbox(Time now) {
  if (quiet()) close_idle(now);
  return outbox_;
}

bool OutFlow::wants_flush(bool more, std::uint64_t polls, Time now) noexcept {
  const bool at_once = !more && gather_.sends_at_once(polls, now);
  return (at_once || outbox_.packer().unsent_bytes() >= kFullBatch) &&
         (congestion_.may_send(now) || (jumps_queue(Lane::kSmall) && outbox_.packer().has_unsent(Lane::kSmall)));
}

bool OutFlow::on_ack(const wire::View<wire::AckCc>& ack, Duration waited, Time now) {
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
    outbox_.on_finished(*lane, *load);
  }
  if (finished) {
    acked.last_used = now;
    note_delivery(now);
  }
  return true;
}

bool OutFlow::on_nack(const wire::View<wire::Nack>& nack, Time now) {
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
    if (each) each->initiator.on_encouragement(now);
  }
  return true;
}

void OutFlow::advance(pds::Target* ack_for, Time now) {
  if (has_timed_out(now)) return fail(ses::Status::kPeerTimeout, now);
  if (quiet()) {
    if (peer_leaving_) return abort(ses::Status::kPeerReset, now);
    close_idle(now);
  }
  const bool keep_alive = now >= keep_alive_deadline();
  if (keep_alive) last_keep_alive_ = now;
  for (std::optional<Pdc>& each : pdcs_) {
    if (!each) continue;
    // Nobody has looked for ACKs since a turn that was cut short.
    if (!turn_cut_short_) each->initiator.advance(now);
    if (keep_alive) each->initiator.send_keep_alive(now);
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

bool OutFlow::ended() const noexcept { return !pdcs_[0] && !pdcs_[1] && quiet() && !outbox_.awaits_peer(); }

std::optional<Lane> OutFlow::lane_of(wire::PdcId local) const noexcept {
  for (const Lane lane : kLanes) {
    if (pdc(lane) && pdc(lane)->lease.id() == local) return lane;
  }
  return std::nullopt;
}

void OutFlow::transmit(pds::Target* ack_for, Time now) {
  resume_ = kNever;
  turn_cut_short_ = false;
  for (const Lane lane : kLanes) {
    if (pdc(lane) || !outbox_.packer().has_unsent(lane)) continue;
    if (context_.pdcs.full()) {
      resume_ = now + pds::kMinRetransmitTimeout;
    } else {
      if (congestion_.credit && !pdcs_[0] && !pdcs_[1]) congestion_.credit->begin_epoch(congestion_.nscc.window());
      pdc(lane).emplace(context_.pdcs.lease(peer_), address_, wire::Psn{context_.random()}, mode(), congestion_,
                        context_.out, now);
    }
  }

  std::size_t sent = 0;
  while (const std::optional<Lane> lane = next_lane(now)) {
    // Stopping only where a burst ends anyway keeps the bursts full.
    if (sent >= kTurnBytes && !context_.out.burst_takes(packet_size_)) {
      resume_ = now;
      context_.turn_cut_short = turn_cut_short_ = true;
      break;
    }
    const bool owes_ack = ack_for != nullptr && ack_for->ack_deadline() != kNever;
    const std::size_t size = send_packet(*lane, owes_ack ? ack_for : nullptr, now);
    small_bytes_in_a_row_ = *lane == Lane::kSmall ? small_bytes_in_a_row_ + size : 0;
    sent += size;
  }
  context_.out.flush();

  if (!has_work(Lane::kSmall) && !has_work(Lane::kBulk)) return;
  if (!congestion_.window_has_room(now) && congestion_.settings.algorithm != cc::Algorithm::kRccc) {
    resume_ = std::min(resume_, congestion_.nscc.paced_send());
  }
  if (!congestion_.has_credit()) wait_for_credit(now);
}

bool OutFlow::has_work(Lane lane) const noexcept {
  if (!pdc(lane)) return false;
  const pds::Initiator& initiator = pdc(lane)->initiator;
  return initiator.has_queued() || (outbox_.packer().has_unsent(lane) && initiator.takes_new());
}

/// One small packet at a time need not wait for our own bulk to make room.
bool OutFlow::jumps_queue(Lane lane) const noexcept {
  return lane == Lane::kSmall && pdc(Lane::kBulk) && pdc(Lane::kBulk)->initiator.has_in_flight() &&
         (!pdc(lane) || !pdc(lane)->initiator.has_in_flight());
}

bool OutFlow::can_send(Lane lane, Time now) const noexcept {
  if (!has_work(lane)) return false;
  const pds::Initiator& initiator = pdc(lane)->initiator;
  if (initiator.paused(now)) return false;
  if (congestion_.may_send(now) || initiator.must_send() || jumps_queue(lane)) return true;
  // Until the PDC is open, only a request can ask for credit.
  return initiator.opening() && !initiator.has_in_flight() && congestion_.window_has_room(now);
}

/// Small messages go first, but a steady stream of them lets a burst of bulk through now and then.
std::optional<Lane> OutFlow::next_lane(Time now) const noexcept {
  const bool small = can_send(Lane::kSmall, now);
  if (small && small_bytes_in_a_row_ < net::kMaxBurstBytes) return Lane::kSmall;
  if (can_send(Lane::kBulk, now)) return Lane::kBulk;
  return small ? std::optional{Lane::kSmall} : std::nullopt;
}

void OutFlow::queue_next(Lane lane, Time now) {
  Pdc& sender = *pdc(lane);
  if (now - last_mtu_check_ >= kMtuCheckInterval && outbox_.packer().unsent_bytes() > kKiB) follow_mtu(now);
  if (sender.initiator.empty() && !outbox_.packer().is_midway(lane)) sender.partly_delivered = false;
  sender.initiator.add(outbox_.take_unsent(lane), now);
}

/// Our demand or the receiver's credit may have been lost, and the receiver may be dead.
void OutFlow::wait_for_credit(Time now) {
  for (const Lane lane : kLanes) {
    if (!has_work(lane)) continue;
    pds::Initiator& initiator = pdc(lane)->initiator;
    // A PDC with a packet has the peer timeout running.
    if (initiator.empty()) queue_next(lane, now);
    if (initiator.opening()) continue;
    if (starved_since_ == kNever) {
      ++context_.counters.credit_waits;
      starved_since_ = now;
      next_credit_request_ = now + initiator.retransmit_timeout();
    } else if (now >= next_credit_request_) {
      initiator.request_credit(demand());
      next_credit_request_ = now + pds::backoff(initiator.retransmit_timeout(), now - starved_since_);
    }
    resume_ = std::min(resume_, next_credit_request_);
  }
}

cc::CreditTotal OutFlow::demand() noexcept {
  // Headers add a few percent to the payload, and we ask again for those as we go.
  std::size_t backlog = outbox_.packer().unsent_bytes();
  for (const std::optional<Pdc>& each : pdcs_) {
    if (each) backlog += each->initiator.queued() * congestion_.packet_size;
  }
  return congestion_.demand(backlog);
}

std::size_t OutFlow::send_packet(Lane lane, pds::Target* ack_for, Time now) {
  Pdc& sender = *pdc(lane);
  pds::Initiator& initiator = sender.initiator;
  pds::Transmitter& out = context_.out;
  if (!initiator.has_queued()) {
    queue_next(lane, now);
  } else if (now - last_mtu_check_ >= kMtuCheckAfterLoss) {
    follow_mtu(now);
  }
  const RequestWriter packet{lane,
                             initiator.next_queued(),
                             congestion_.credit.has_value(),
                             initiator.opening() ? opening_trailer() : Bytes{},
                             ack_for,
                             packet_size_};
  const bool leads = find_burst(lane, packet.size(), now);
  auto header = initiator.send_queued(packet.size(), out.burst_entropy(), leads, now);
  if (congestion_.credit) {
    const cc::CreditTotal total = demand();
    header.set(wire::CcRequest::kCccId, total.epoch).set(wire::CcRequest::kCreditTarget, total.units);
    starved_since_ = kNever;
  }

  sender.last_used = now;
  sender.bytes_since_ack_request += std::max(packet.size(), kLeastWeight);
  const bool lane_drained = !initiator.has_queued() && !outbox_.packer().has_unsent(lane);
  if (wants_ack(lane, now) || (lane_drained && (packet.awaited() || initiator.opening()))) {
    header.set(wire::Request::kAckRequested, true);
    initiator.on_ack_requested();
    sender.bytes_since_ack_request = 0;
  }
  packet.write(header, out, now);
  return packet.size();
}

/// Sees that a burst is under way which takes a packet of `size` bytes. True if that took a pick of path.
bool OutFlow::find_burst(Lane lane, std::size_t size, Time now) noexcept {
  pds::Transmitter& out = context_.out;
  if (pdc(lane)->initiator.seeks_lost_target()) {
    out.begin_burst(address_, net::Entropy::kListeningPort, 0);
    return false;
  }
  if (out.burst_takes(size)) return false;
  const bool lone = lane == Lane::kSmall && outbox_.packer().depth() <= 2 && !sprays_each_packet_ &&
                    congestion_.paths.prefers_quickest(now);
  out.begin_burst(address_, lone ? net::Entropy::kQuickest : congestion_.paths.pick(now),
                  sprays_each_packet_ ? 0 : congestion_.burst_size(now));
  return !lone;
}

/// Whether the packet just sent must be acknowledged at once, for sending to go on.
bool OutFlow::wants_ack(Lane lane, Time now) const noexcept {
  const std::size_t share = congestion_.window() / (sprays_each_packet_ ? kAcksPerSprayedWindow : kAcksPerWindow);
  return pdc(lane)->bytes_since_ack_request >= std::min(share, kMostBytesPerAck) || !congestion_.window_has_room(now) ||
         !pdc(lane)->initiator.takes_new();
}

/// A loss may mean that our packets are too long, but the kernel can also learn that later, or from another flow.
/// Those already cut get through in fragments.
void OutFlow::follow_mtu(Time now) {
  last_mtu_check_ = now;
  packet_size_ = std::min(packet_size_, context_.packet_size(address_));
  outbox_.set_packet_size(size_without_demand());
}

std::size_t OutFlow::size_without_demand() const noexcept {
  return packet_size_ - (congestion_.credit ? wire::CcRequest::kSize - wire::Request::kSize : 0);
}

Bytes OutFlow::opening_trailer() noexcept {
  using wire::Opening;
  opening_ = wire::Builder<Opening>{}
                 .set(Opening::kVersion, wire::kExtensionVersion)
                 .set(Opening::kOrdered, context_.config.ordered)
                 .set(Opening::kListeningPort, context_.port)
                 .set(Opening::kFlow, outbox_.flow())
                 .set(Opening::kIncarnation, context_.incarnation)
                 .set(Opening::kOldestSequence, outbox_.packer().oldest_sequence())
                 .bytes();
  return opening_;
}

void OutFlow::note_delivery(Time now) noexcept {
  context_.last_delivery = now;
  for (std::optional<Pdc>& each : pdcs_) {
    if (each) each->partly_delivered = true;
  }
}

/// Another process has the peer's address now. The one before it answered as late as `last_heard`, so the PDCs
/// established by then were with it. Their packets may go to the new one only if that gets whole messages, in an
/// unbroken sequence, that it cannot have seen.
void OutFlow::on_forgotten(Time last_heard, Time now) {
  for (const Lane lane : kLanes) {
    std::optional<Pdc>& stale = pdc(lane);
    if (!stale || stale->initiator.established() > last_heard) continue;
    if (stale->initiator.empty() && !outbox_.packer().is_midway(lane)) {
      stale.reset();
    } else if (stale->partly_delivered || context_.pdcs.full() ||
               now - stale->initiator.oldest_send() >= pds::kPacketLifetime) {
      return fail(ses::Status::kPeerReset, now);
    } else {
      stale->lease = context_.pdcs.lease(peer_);
      if (congestion_.credit) congestion_.credit->begin_epoch(congestion_.nscc.window());
      stale->initiator.reopen(stale->lease.id(), wire::Psn{context_.random()}, now);
    }
  }
  outbox_.fail_waits(ses::Status::kPeerReset);
}

void OutFlow::fail(ses::Status status, Time now) {
  ++context_.counters.peer_failures;
  context_.services.sink->warn(address_, status == ses::Status::kPeerTimeout
                                             ? "took none of our packets for the whole peer timeout"
                                             : "closed or restarted while sends to it were under way");
  const bool strands_peer = outbox_.holds_answers();
  abort(status, now);
  // Otherwise we would go on answering its keep-alives, and it would wait for ever.
  if (strands_peer) peer_.abort_in_flows(status, now);
}

void OutFlow::close(std::optional<Pdc>& pdc, Time now) {
  if (pdc && !pdc->initiator.opening()) closing_.push_back({std::move(pdc->lease), pdc->initiator.close(now)});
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
  if (!quiet() || outbox_.awaits_peer()) return kNever;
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

Time OutFlow::keep_alive_deadline() const noexcept {
  if (!quiet() || !outbox_.awaits_peer()) return kNever;
  Time last_sent = last_keep_alive_;
  for (const std::optional<Pdc>& each : pdcs_) {
    if (each) last_sent = std::max(last_sent, each->last_used);
  }
  return last_sent + std::min<Duration>(1s, context_.config.peer_timeout / kKeepAlivesPerTimeout);
}

}  // namespace uet::core
