// How an Initiator finds what was lost. Spraying reorders packets, so a hole alone proves nothing. A packet is lost
// when
//  1. the target says that it was trimmed,
//  2. a later one with the same entropy value has arrived,
//  3. a probe was answered that followed it on its path, or followed it by more than any path's round trip, or
//  4. the retransmission timeout has passed. While the peer is silent that costs one packet at a time, since a peer
//     that is merely not running has lost nothing.
#include <utility>

#include "pds/initiator.hpp"

namespace uet::pds {
namespace {

using wire::AckCc;
using wire::Control;
using wire::NackCode;
using wire::Psn;

/// For packets that others have overtaken, and for those to a peer that may only be busy.
constexpr int kProbesForHoles = 16;
constexpr int kProbesIntoSilence = 4;
/// A silence of more timeouts than this is an old one.
constexpr int kFreshTimeouts = 4;

}  // namespace

void Initiator::find_losses_by_entropy(const Sack& sack, Time now) noexcept {
  std::array<Order, UINT8_MAX + 1> newest_on_path{};
  for (int i = AckCc::kBitmapBits - 1 - std::countl_zero(sack.bitmap); i >= 0; --i) {
    Slot* slot = find(sack.base + i);
    if (slot == nullptr) continue;
    Order& newest = newest_on_path[std::to_underlying(slot->entropy)];
    if ((sack.bitmap >> i & 1U) != 0) {
      // Of a packet sent twice we do not know which copy came.
      if (slot->sends == 1) newest = std::max(newest, slot->order);
    } else if (slot->state == State::kInFlight && slot->order < newest) {
      declare_lost(sack.base + i, &Counters::lost_by_entropy, now);
    } else {
      slot->seen_missing = true;
    }
  }
}

/// For holes that the bitmaps have moved past. The margin is for the ACK of a late arrival, which may be late itself.
void Initiator::find_old_losses_by_entropy(Time now) noexcept {
  for (forget_settled_transmissions(); !transmissions_.empty(); forget_settled_transmissions()) {
    const Slot& oldest = oldest_in_flight();
    const Duration margin = 2 * kAckDelay + congestion_.rtt.slow(2) - congestion_.rtt.slow(0);
    if (!oldest.seen_missing || congestion_.paths.newest_through(oldest.entropy) <= oldest.last_sent + margin) return;
    declare_lost(transmissions_.front().psn, &Counters::lost_by_entropy, now);
  }
}

/// The probe's answer has come in place of an ACK, so it has to tell how slow the peer is.
void Initiator::learn_from_needless_probe(std::uint16_t opaque, Time arrival) noexcept {
  ack_delay_ = std::clamp(2 * ack_delay_, kAckDelay, kLongestAckDelay);
  const Probe& probe = probes_[opaque % probes_.size()];
  if (probe.opaque == opaque && arrival > probe.sent) congestion_.rtt.add(arrival - probe.sent);
}

void Initiator::find_losses_by_probe(const Sack& sack, std::uint16_t opaque, Time now) noexcept {
  const Probe& probe = probes_[opaque % probes_.size()];
  if (probe.opaque != opaque) return;
  if (probe.is_budgeted && (sack.bitmap & 1U) != 0) out_.silence_budget().on_needless_probe(now);
  newest_arrived_ = std::max(newest_arrived_, probe.after);
  const Time long_before = probe.sent - congestion_.rtt.slow(0) - congestion_.rtt.slow(4) - 2 * kAckDelay;
  for (int i = 0; i < AckCc::kBitmapBits; ++i) {
    const Slot* slot = find(sack.base + i);
    if (slot == nullptr || slot->state != State::kInFlight || slot->order > probe.after) continue;
    if (slot->entropy == probe.entropy || slot->last_sent < long_before) {
      declare_lost(sack.base + i, &Counters::lost_by_probe, now);
      // Losses come in crowds, and until they are found they fill the window.
      if (opaque == probe_count_) next_probe_ = {};
      next_timeout_ = {};
      silent_timeouts_ = 0;
    }
  }
}

void Initiator::declare_lost(Psn psn, Tally::Counter cause, Time now) noexcept {
  Slot& slot = *find(psn);
  tally_.count_loss(cause, slot.entropy);
  if (cause == &Counters::lost_by_timeout) {
    congestion_.paths.on_timeout(slot.entropy, congestion_.rtt.slow(0), now);
  } else {
    congestion_.paths.on_loss(slot.entropy, congestion_.rtt.slow(0), now);
  }
  congestion_.nscc.on_loss(std::exchange(slot.size, 0), slot.last_sent, now);
  requeue(psn);
}

void Initiator::on_trim(const wire::View<wire::Nack>& nack, Time now) noexcept {
  const Psn psn = nack[wire::Nack::kPsn];
  Slot* slot = find(psn);
  if (slot == nullptr || slot->state != State::kInFlight || nack[wire::Nack::kRetransmitted] != (slot->sends > 1))
    return;
  tally_.count_loss(&Counters::lost_by_trim, slot->entropy);
  // It is no progress: nothing vouches for it, and a switch may trim the packet every time.
  last_arrival_ = last_heard_ = now;
  if (congestion_.credit) congestion_.credit->on_heard();
  // All paths end in the last hop, and with RCCC the receiver takes care of that.
  const bool last_hop = nack[wire::Nack::kCode] == NackCode::kTrimmedLastHop;
  if (!last_hop) congestion_.paths.on_congestion(slot->entropy, 2 * congestion_.rtt.slow(0), now);
  if (!last_hop || !congestion_.credit) congestion_.nscc.on_trim(std::exchange(slot->size, 0), slot->last_sent, now);
  requeue(psn);
}

/// Go-back-N. Each packet after a gap draws a NACK, so only a new gap, or a resend that was lost too, is news.
void Initiator::rewind(Psn expected, bool resend_refused, Time now) noexcept {
  const Slot* missing = find(expected);
  if (missing == nullptr || missing->state == State::kArrived) return;
  const bool same_gap = last_rewind_ != Time{} && expected == rewound_to_;
  if (same_gap && (!resend_refused || now - last_rewind_ < congestion_.rtt.slow(0))) return;
  last_rewind_ = now;
  rewound_to_ = expected;
  tally_.count(&Counters::rewinds);
  for (Psn psn = expected; psn < next_psn(); ++psn) requeue(psn);
}

/// A needless probe costs little, so this does not wait for the estimate to forget a bad spell.
Duration Initiator::probe_timeout() const noexcept {
  return std::min(congestion_.rtt.slow(2), 4 * congestion_.rtt.latest()) + kAckDelay / 2 +
         (ack_requested_ ? 0ns : ack_delay_);
}

Duration Initiator::retransmit_timeout() const noexcept {
  return congestion_.rtt.slow(0) + congestion_.rtt.slow(4) + kMinRetransmitTimeout;
}

/// While packets arrive in the order sent, the oldest one is only waiting in a queue.
Time Initiator::overdue_since() const noexcept {
  const Slot& oldest = oldest_in_flight();
  return oldest.order < newest_arrived_ ? oldest.last_sent : std::max(oldest.last_sent, last_arrival_);
}

Time Initiator::probe_deadline() const noexcept {
  // A probe cannot open a PDC, and after a timeout the resent packets do its job.
  if (opening() || silent_timeouts_ > 0) return kNever;
  return std::max(overdue_since() + probe_timeout(), next_probe_);
}

Time Initiator::timeout_deadline() const noexcept {
  const bool patient = congestion_.settings.trimming && oldest_in_flight().order >= newest_arrived_;
  const Duration timeout = std::max(retransmit_timeout(), patient ? kMinSilenceWithTrimming : 0ns);
  return std::max(overdue_since() + timeout, next_timeout_);
}

/// The oldest packet has arrived, and yet it is not finished: its response, or our clear, may have been lost.
Time Initiator::response_deadline() const noexcept {
  if (empty() || slots_.front().state != State::kArrived) return kNever;
  return std::max(slots_.front().last_sent + probe_timeout(), next_response_request_);
}

void Initiator::on_timeout(Time heard_until, Time now) noexcept {
  if (oldest_in_flight().order >= newest_arrived_) {
    next_timeout_ = now + backoff(retransmit_timeout(), now - last_progress_);
    if (!out_.silence_budget().allows_resend(now - last_progress_ > kFreshTimeouts * retransmit_timeout(), now)) return;
    Slot& oldest = *find(transmissions_.front());
    tally_.count_loss(&Counters::lost_by_timeout, oldest.entropy);
    congestion_.paths.on_timeout(oldest.entropy, congestion_.rtt.slow(0), now);
    congestion_.nscc.on_silence(std::exchange(oldest.size, 0));
    requeue(transmissions_.front().psn);
    // These look for a path that works both ways. And if the packet has arrived, and its bytes are unreadable by now,
    // only a probe can finish it.
    for (int sent = 0; sent < kProbesIntoSilence && !opening(); ++sent) {
      probe_silence(transmissions_.front().psn, out_.rotate_entropy(), now);
    }
    forget_settled_transmissions();
    must_send_ = true;
    ++silent_timeouts_;
    return;
  }
  const Time sent_before = heard_until - retransmit_timeout();
  while (!transmissions_.empty() && oldest_in_flight().order < newest_arrived_ &&
         oldest_in_flight().last_sent <= sent_before) {
    declare_lost(transmissions_.front().psn, &Counters::lost_by_timeout, now);
    forget_settled_transmissions();
  }
}

/// In the order sent, until `visit(psn, slot)` returns false.
void Initiator::visit_in_flight(auto visit) noexcept {
  for (const Transmission& leader : transmissions_) {
    for (std::uint32_t behind = 0; behind <= leader.followers; ++behind) {
      const Slot* slot = find(leader + behind);
      if (slot != nullptr && !visit(leader.psn + behind, *slot)) return;
    }
  }
}

void Initiator::probe_overdue(Time heard_until, Time now) noexcept {
  const Time sent_before = heard_until - probe_timeout();
  // Most silences end by themselves, so the first round asks only once.
  const int into_silence = next_probe_ > last_heard_ + probe_timeout() ? kProbesIntoSilence : 1;
  const Slot* probed = nullptr;
  Psn sack_base;
  int sent = 0;
  visit_in_flight([&](Psn psn, const Slot& slot) {
    const bool is_hole = slot.order < newest_arrived_;
    if (slot.last_sent > sent_before || sent >= (is_hole ? kProbesForHoles : into_silence)) return false;
    if (probed != nullptr && probed->entropy == slot.entropy && psn >= sack_base &&
        psn - sack_base < AckCc::kBitmapBits) {
      return true;
    }
    probed = &slot;
    sack_base = psn;
    is_hole ? send_probe(sack_base, slot.entropy, now) : probe_silence(sack_base, slot.entropy, now);
    ++sent;
    return true;
  });
  next_probe_ = now + backoff(probe_timeout(), now - std::max(last_heard_, overdue_since()));
}

void Initiator::probe_silence(Psn sack_base, net::Entropy entropy, Time now) noexcept {
  if (!out_.silence_budget().allows_probe(now)) return;
  send_probe(sack_base, entropy, now);
  probes_[probe_count_ % probes_.size()].is_budgeted = true;
}

void Initiator::send_probe(Psn sack_base, net::Entropy entropy, Time now) noexcept {
  const std::uint16_t opaque = ++probe_count_;
  probes_[opaque % probes_.size()] = {opaque, entropy, false, last_order_, now};
  auto probe = link_.control(wire::ControlType::kProbe, {});
  probe.set(Control::kAckRequested, true).set(Control::kProbeOpaque, opaque).set(Control::kPayload, sack_base.value());
  tally_.count(&Counters::probes_sent);
  // It must queue behind the packets that it asks about.
  out_.send_control(link_.peer, entropy, probe.bytes(), {}, net::TrafficClass::kData);
}

void Initiator::request_response(Time now) noexcept {
  next_response_request_ = now + backoff(probe_timeout(), now - slots_.front().last_sent);
  if (!out_.silence_budget().allows_resend(false, now)) return;
  owes_clear_ = cumulative_ < base_ - 1;
  flush_clear();
  const auto request = link_.control(wire::ControlType::kAckRequest, base_).set(Control::kAckRequested, true);
  out_.send_control(link_.peer, out_.query_entropy(queries_++), request.bytes());
}

}  // namespace uet::pds
