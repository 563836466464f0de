// Which packet an OutFlow sends next, when, and on which path.
#include "core/peer.hpp"
#include "core/request_writer.hpp"

namespace uet::core {
namespace {

using ses::Lane;

/// Sent in one turn, before other peers get theirs and the clock is read again.
constexpr std::size_t kTurnBytes = 96 * kKiB;
/// The ACKs that a window asks for. They cost a system call each where packets go in bursts.
constexpr std::size_t kAcksPerWindow = 4;
constexpr std::size_t kAcksPerSprayedWindow = 16;
constexpr std::size_t kMostBytesPerAck = 512 * kKiB;
/// What a small packet counts for in that, so that a stream of them is acknowledged too.
constexpr std::size_t kLeastWeight = 2 * kKiB;
constexpr Duration kMtuCheckInterval = 10ms;

}  // namespace

bool OutFlow::wants_flush(bool more, SendRhythm& rhythm, Time now) noexcept {
  if (!more) rhythm.on_send(now);
  const bool at_once =
      !more && gather_.sends_at_once(rhythm, outbox_.packer().unsent_bytes() >= net::kMaxBurstBytes / 2);
  const bool flushes =
      (at_once || has_gathered_enough(now)) &&
      (congestion_.may_send(now) || (jumps_queue(Lane::kSmall) && outbox_.packer().has_unsent(Lane::kSmall)));
  gathers_ = flushes && !at_once;
  return flushes;
}

bool OutFlow::has_gathered_enough(Time now) const noexcept {
  const std::uint64_t unsent = outbox_.packer().unsent_bytes();
  return unsent >= net::kMaxBurstBytes &&
         (outbox_.packer().has_unsent(Lane::kSmall) || unsent >= bytes_per_path(Lane::kBulk, now));
}

void OutFlow::open_pdcs(Time now) {
  for (const Lane lane : kLanes) {
    if (pdc(lane) || !outbox_.packer().has_unsent(lane)) continue;
    if (!context_.pdcs.has_room_for(peer_)) {
      without_id_since_ = std::min(without_id_since_, now);
      resume_ = now + pds::backoff(pds::kMinRetransmitTimeout, now - without_id_since_);
    } else {
      without_id_since_ = kNever;
      if (congestion_.credit && !pdcs_[0] && !pdcs_[1]) congestion_.credit->begin_epoch(congestion_.nscc.window());
      pdc(lane).emplace(context_.pdcs.lease(peer_), address_, wire::Psn{context_.random()}, mode(), congestion_,
                        context_.out, peer_.tally(), now);
      pdc(lane)->first_sequence = outbox_.packer().oldest_sequence();
    }
  }
}

/// Stopping only where a burst ends anyway keeps the bursts full.
bool OutFlow::ends_turn(std::size_t sent, Time now) noexcept {
  if (sent == 0 || context_.out.burst_is_partial()) return false;
  const bool is_open = context_.out.burst_is_open();
  const bool has_enough = is_open ? outbox_.packer().unsent_bytes() >= net::kMaxBurstBytes : has_gathered_enough(now);
  const bool waits_for_more = gathers_ && !sprays_each_packet_ && !has_enough;
  if (!waits_for_more && (is_open || sent < kTurnBytes)) return false;
  resume_ = now;
  if (!waits_for_more) context_.turn_cut_short = turn_cut_short_ = true;
  return true;
}

void OutFlow::transmit(pds::Target* ack_for, Time now) {
  resume_ = kNever;
  turn_cut_short_ = false;
  open_pdcs(now);

  const auto owing = [&] { return ack_for != nullptr && ack_for->ack_deadline() != kNever ? ack_for : nullptr; };
  std::size_t sent = 0;
  for (std::optional<Lane> lane; (lane = next_lane(now)) && !ends_turn(sent, now);) {
    const std::size_t size = send_packet(*lane, owing(), now);
    small_bytes_in_a_row_ = *lane == Lane::kSmall ? small_bytes_in_a_row_ + size : 0;
    sent += size;
  }
  // An ACK costs both ends some work, so one that can wait takes a later turn.
  if (owing() != nullptr && (!turn_cut_short_ || now >= ack_for->ack_deadline())) ack_for->add_ack_to_burst(now);
  context_.out.flush();
  if (!knows_route_) fit_to_route(now);
  gathers_ = gathers_ && turn_cut_short_;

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
      peer_.tally().count(&Counters::credit_waits);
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
  const bool is_new = !initiator.has_queued();
  if (is_new) {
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
  const bool asks_ack = wants_ack(lane, now) || (lane_drained && packet.awaited());
  if (asks_ack) {
    header.set(wire::Request::kAckRequested, true);
    initiator.on_ack_requested();
    sender.bytes_since_ack_request = 0;
  }
  packet.write(header, out, now);
  // A program that changes a buffer too early must not keep its packets from ever passing a CRC.
  out.set_steady(is_new && !packet.reads_live_memory());
  return packet.size() + (is_new && !asks_ack && packet.may_have_followers() ? send_followers(packet, now) : 0);
}

/// Fills the burst with the next parts of the message, at a fraction of the work. Returns their bytes.
std::size_t OutFlow::send_followers(const RequestWriter& leader, Time now) {
  Pdc& sender = *pdc(Lane::kBulk);
  const std::size_t burst_room = context_.out.burst_room();
  if (burst_room == 0) return 0;
  const std::size_t window_room =
      std::min(sender.initiator.free_psns(), congestion_.nscc.unpaced_room(now) / wire::nominal_size(leader.size()));
  // The packet that fills the window has to ask for an ACK.
  const std::size_t count =
      window_room < 2 ? 0 : outbox_.take_followers(leader.load(), std::min(burst_room, window_room - 1));
  if (count == 0) return 0;
  sender.initiator.send_followers(count, now);
  sender.bytes_since_ack_request += count * std::max(leader.size(), kLeastWeight);
  leader.write_followers(count, context_.out);
  return count * leader.size();
}

/// Sees that a burst is under way which takes a packet of `size` bytes. True if that took a pick of path.
bool OutFlow::find_burst(Lane lane, std::size_t size, Time now) noexcept {
  pds::Transmitter& out = context_.out;
  if (pdc(lane)->initiator.seeks_lost_target()) {
    out.begin_burst(address_, net::Entropy::kListeningPort, 0, &peer_.tally());
    return false;
  }
  if (out.burst_takes(size)) return false;
  const bool is_short = lane == Lane::kSmall ||
                        (outbox_.packer().unsent_bytes() < net::kMaxBurstBytes && congestion_.nscc.way_is_fast(now));
  const bool lone =
      is_short && outbox_.packer().depth() <= 2 && !sprays_each_packet_ && congestion_.paths.prefers_quickest(now);
  out.begin_burst(address_, lone ? net::Entropy::kQuickest : congestion_.paths.pick(now), bytes_per_path(lane, now),
                  &peer_.tally());
  return !lone;
}

std::size_t OutFlow::bytes_per_path(Lane lane, Time now) const noexcept {
  if (sprays_each_packet_) return 0;
  return lane == Lane::kBulk ? congestion_.volley_size(now) : congestion_.burst_size(now);
}

/// Whether the packet just sent must be acknowledged at once, for sending to go on.
bool OutFlow::wants_ack(Lane lane, Time now) const noexcept {
  if (!congestion_.window_has_room(now) || !pdc(lane)->initiator.takes_new()) return true;
  const std::size_t window = congestion_.window();
  // While all that we have fits the window with room to spare, ACKs may take their time.
  if (congestion_.nscc.in_flight() + outbox_.packer().unsent_bytes() <= window - window / kAcksPerWindow) return false;
  const std::size_t share = window / (sprays_each_packet_ ? kAcksPerSprayedWindow : kAcksPerWindow);
  return pdc(lane)->bytes_since_ack_request >= std::min(share, kMostBytesPerAck);
}

void OutFlow::fit_to_route(Time now) noexcept {
  knows_route_ = true;
  packet_size_ = context_.packet_size(address_);
  outbox_.set_packet_size(size_without_demand());
  congestion_.set_packet_size(wire::nominal_size(packet_size_), now);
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

}  // namespace uet::core
