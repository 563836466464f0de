#include "pds/initiator.hpp"

#include "wire/extensions.hpp"

namespace uet::pds {
namespace {

using wire::AckCc;
using wire::Control;
using wire::NackCode;
using wire::Psn;

/// For packets that others have overtaken, and for those to a peer that may only be busy.
constexpr int kProbesForHoles = 16;
constexpr int kProbesIntoSilence = 4;
constexpr Duration kLongestPause = 50ms;

wire::PdsType request_type(Mode mode, bool asks_credit) noexcept {
  using wire::PdsType;
  if (mode == Mode::kRod) return asks_credit ? PdsType::kRodCcRequest : PdsType::kRodRequest;
  return asks_credit ? PdsType::kRudCcRequest : PdsType::kRudRequest;
}

/// The caller fills the element in place: building it first and copying it stalls the processor's store buffer.
template <class T>
T& append_to(boost::circular_buffer<T>& ring) {
  if (ring.full()) ring.set_capacity(std::max<std::size_t>(8, 2 * ring.capacity()));
  ring.push_back();
  return ring.back();
}

}  // namespace

Initiator::Initiator(const Link& link, Psn start, Mode mode, cc::Context& congestion, Transmitter& out,
                     Time now) noexcept
    : link_{link},
      mode_{mode},
      congestion_{congestion},
      out_{out},
      start_{start},
      base_{start},
      cumulative_{start - 1},
      last_arrival_{now},
      last_progress_{now} {}

Initiator::~Initiator() {
  for (Slot& slot : slots_) withdraw(slot);
}

void Initiator::add(Load load, Time now) {
  if (empty()) last_arrival_ = last_progress_ = now;
  if (queued_ == 0) first_queued_ = next_psn();
  Slot& slot = append_to(slots_);
  slot.load = load;
  slot.first_sent = now;
  ++queued_;
}

Load Initiator::next_queued() noexcept {
  first_queued_ = std::max(first_queued_, base_);
  while (slots_[first_queued_ - base_].state != State::kQueued) ++first_queued_;
  return slots_[first_queued_ - base_].load;
}

wire::Builder<wire::CcRequest> Initiator::send_queued(std::size_t size, net::Entropy entropy, bool leads, Time now) {
  using wire::Request;
  const Psn psn = first_queued_;
  Slot& slot = slots_[psn - base_];
  const bool again = slot.sends > 0;
  append_to(transmissions_) = {psn, ++last_order_};
  slot.order = last_order_;
  slot.state = State::kInFlight;
  slot.size = static_cast<std::uint16_t>(wire::nominal_size(size));
  slot.entropy = entropy;
  slot.leads = leads;
  slot.last_sent = now;
  if (!again) slot.first_sent = now;
  if (slot.sends < UINT8_MAX) ++slot.sends;
  if (again) ++out_.counters().retransmits;
  --queued_;
  must_send_ = false;
  ack_requested_ = false;
  owes_clear_ = false;
  congestion_.nscc.on_send(slot.size, now);
  if (congestion_.credit) congestion_.credit->spend(slot.size);

  auto header = link_.header<wire::CcRequest>(request_type(mode_, congestion_.credit.has_value()), psn);
  header.set(Request::kRetransmitted, again);
  if (opening()) {
    header.set(Request::kSyn, true)
        .set(Request::kPsnOffset, static_cast<std::uint16_t>(psn - start_))
        .set(wire::kSynListeningPort, out_.listening_port());
  } else {
    header.set(Request::kClearPsnOffset, static_cast<std::int16_t>(base_ - 1 - psn));
  }
  return header;
}

bool Initiator::on_ack(const wire::View<AckCc>& ack, Duration waited, Time now) noexcept {
  const Psn cumulative = ack[AckCc::kPsn];
  const wire::PdcId remote = ack[AckCc::kSourcePdc];
  const Psn oldest = opening() ? start_ - 1 : base_ - INT16_MAX;
  if (!cumulative.within(oldest, next_psn() - 1) || remote == wire::PdcId::kNone) return false;
  if (opening()) {
    link_.remote = remote;
    established_ = now;
  }
  if (remote != link_.remote) return false;
  if (const std::size_t units = ack[AckCc::kMaxPsnRange]; units > 0) range_ = units * AckCc::kRangeUnit;
  last_heard_ = now;
  if (empty()) last_progress_ = now;

  cc::Feedback feedback{.rtt = measure(ack, now - waited),
                        .marked = ack[AckCc::kMarked],
                        .penalty = ack[AckCc::kWindowPenalty],
                        .restore = ack[AckCc::kRestoreWindow]};
  for (Psn psn = std::max(base_, cumulative_ + 1); psn <= cumulative; ++psn) mark_arrived(*find(psn), feedback, now);
  cumulative_ = std::max(cumulative_, cumulative);

  const Sack sack{cumulative + ack[AckCc::kSackPsnOffset], ack[AckCc::kSackBitmap]};
  const int covered = std::clamp(cumulative - sack.base + 1, 0, AckCc::kBitmapBits);
  const std::uint64_t selective = covered == AckCc::kBitmapBits ? 0 : sack.bitmap >> covered << covered;
  for (std::uint64_t bits = selective; bits != 0; bits &= bits - 1) {
    if (Slot* slot = find(sack.base + std::countr_zero(bits))) mark_arrived(*slot, feedback, now);
  }
  congestion_.paths.on_ack_end(feedback.sent);
  congestion_.nscc.on_ack(feedback, now);
  if (congestion_.credit) congestion_.credit->on_heard();
  if (feedback.marked) ++out_.counters().marks_received;
  if (feedback.penalty > 0) ++out_.counters().penalties_received;

  if (selective != 0) find_losses_by_entropy(sack, now);
  if (ack[AckCc::kAnswersProbe]) find_losses_by_probe(sack, ack[AckCc::kProbeOpaque], now);
  find_old_losses_by_entropy(now);
  return true;
}

Cargo* Initiator::on_response(Psn psn) noexcept {
  owes_clear_ = true;
  const Slot* slot = find(psn);
  if (slot == nullptr || slot->state != State::kArrived) return nullptr;
  return std::exchange(slot->load.cargo().answered, true) ? nullptr : &slot->load.cargo();
}

Fate Initiator::on_nack(const wire::View<wire::Nack>& nack, Time now) noexcept {
  const Psn psn = nack[wire::Nack::kPsn];
  if (!psn.within(base_, next_psn())) return Fate::kLives;
  ++out_.counters().nacks_received;

  switch (nack[wire::Nack::kCode]) {
    case NackCode::kUnknownPdc:
    case NackCode::kHeaderMismatch:
      return opening() ? Fate::kLives : Fate::kForgotten;
    case NackCode::kClosing:
    case NackCode::kClosingInError:
    case NackCode::kResponseLost:
    case NackCode::kInvalidSyn:
    case NackCode::kModeMismatch:
    case NackCode::kUnexpectedEvent:
      return Fate::kBroken;
    case NackCode::kNoPdc:
    case NackCode::kNoCcc:
    case NackCode::kNoBitmap:
    case NackCode::kNoPacketBuffer:
    case NackCode::kNoResponseRoom:
    case NackCode::kNoMessageState:
    case NackCode::kNoResource:
      last_progress_ = now;
      paused_until_ = now + std::min(kLongestPause, backoff(congestion_.rtt.slow(0), now - last_arrival_));
      requeue(psn);
      break;
    case NackCode::kTrimmed:
    case NackCode::kTrimmedLastHop:
      on_trim(nack, now);
      break;
    case NackCode::kOutOfWindow:
    case NackCode::kNotReceived:
    case NackCode::kInferredLoss:
      requeue(psn);
      break;
    case NackCode::kRodOutOfOrder:
      rewind(Psn{nack[wire::Nack::kPayload]}, nack[wire::Nack::kRetransmitted], now);
      break;
    case NackCode::kStillProcessing:
      last_progress_ = now;
      break;
    default:
      break;
  }
  forget_settled_transmissions();
  return Fate::kLives;
}

std::optional<Load> Initiator::take_finished() noexcept {
  if (empty()) return std::nullopt;
  const Slot& first = slots_.front();
  // A SACK bit does not say that the response was the default one; the cumulative PSN does.
  if (first.state != State::kArrived || (base_ > cumulative_ && !first.load.cargo().answered)) return std::nullopt;
  const Load load = first.load;
  owes_clear_ = owes_clear_ || base_ > cumulative_;
  next_response_request_ = {};
  slots_.pop_front();
  ++base_;
  return load;
}

Time Initiator::deadline() const noexcept {
  const Time resume = paused_until_ != Time{} ? paused_until_ : kNever;
  if (transmissions_.empty()) return std::min(resume, response_deadline());
  return std::min({resume, response_deadline(), probe_deadline(), timeout_deadline()});
}

void Initiator::advance(Time now) noexcept {
  if (!paused(now)) paused_until_ = {};
  if (now >= response_deadline()) request_response(now);
  if (transmissions_.empty()) return;
  if (now >= timeout_deadline()) on_timeout(now);
  if (!transmissions_.empty() && now >= probe_deadline()) probe_overdue(now);
}

void Initiator::flush_clear() noexcept {
  if (!std::exchange(owes_clear_, false)) return;
  const auto clear = link_.control(wire::ControlType::kClear, {}).set(Control::kPayload, (base_ - 1).value());
  out_.send_control(link_.peer, out_.rotate_entropy(), clear.bytes());
}

void Initiator::send_keep_alive(Time now) noexcept { send_probe(next_psn(), out_.query_entropy(queries_++), now); }

void Initiator::request_credit(cc::CreditTotal total) noexcept {
  ++out_.counters().credit_requests;
  auto request = link_.control(wire::ControlType::kCreditRequest, next_psn());
  request.set(Control::kAckRequested, true).set(Control::kCccId, total.epoch).set(Control::kCreditTarget, total.units);
  out_.send_control(link_.peer, out_.query_entropy(queries_++), request.bytes());
}

void Initiator::reopen(wire::PdcId local, Psn start, Time now) noexcept {
  for (Slot& slot : slots_) {
    withdraw(slot);
    slot = {.load = slot.load, .first_sent = now};
  }
  link_ = {.peer = link_.peer, .local = local};
  start_ = base_ = first_queued_ = start;
  cumulative_ = start - 1;
  range_ = kDefaultRange;
  established_ = kNever;
  queued_ = slots_.size();
  transmissions_.clear();
  owes_clear_ = false;
  last_arrival_ = last_progress_ = now;
}

Farewell Initiator::close(Time now) const noexcept {
  return {link_, wire::ControlType::kClose, next_psn(), std::min(retransmit_timeout(), kFarewellTime / 16), now};
}

Initiator::Slot* Initiator::find(Psn psn) noexcept {
  const auto index = static_cast<std::uint32_t>(psn - base_);
  return index < slots_.size() ? &slots_[index] : nullptr;
}

Initiator::Slot* Initiator::find(const Transmission& transmission) noexcept {
  Slot* slot = find(transmission.psn);
  return slot != nullptr && slot->state == State::kInFlight && slot->order == transmission.order ? slot : nullptr;
}

void Initiator::forget_settled_transmissions() noexcept {
  while (!transmissions_.empty() && find(transmissions_.front()) == nullptr) transmissions_.pop_front();
}

/// Learns what it can from the packet that triggered the ACK, and returns its round trip through the network alone.
std::optional<Duration> Initiator::measure(const wire::View<AckCc>& ack, Time arrival) noexcept {
  const std::uint16_t service_time = ack[AckCc::kServiceTime];
  if (ack[AckCc::kAnswersProbe] || service_time == 0) return std::nullopt;
  const Slot* slot = find(ack[AckCc::kPsn] + ack[AckCc::kAckPsnOffset]);
  if (slot == nullptr || slot->state == State::kArrived || slot->sends == 0) return std::nullopt;

  const bool resend_arrived = ack[AckCc::kRetransmitted];
  if (resend_arrived) newest_arrived_ = std::max(newest_arrived_, slot->order);
  if (ack[AckCc::kMarked]) congestion_.paths.on_congestion(slot->entropy, congestion_.rtt.slow(0), arrival);
  if (resend_arrived && slot->sends != 2) return std::nullopt;

  const Duration elapsed = arrival - (resend_arrived ? slot->last_sent : slot->first_sent);
  const Duration service = (service_time - 1) * kServiceTimeUnit;
  if (elapsed <= service) return std::nullopt;
  // The timers allow for a delayed ACK by themselves, but not for a slow receiver.
  congestion_.rtt.add(elapsed - std::min(service, kAckDelay));
  return service_time == UINT16_MAX ? std::nullopt : std::optional{elapsed - service};
}

void Initiator::mark_arrived(Slot& slot, cc::Feedback& feedback, Time now) noexcept {
  const State before = std::exchange(slot.state, State::kArrived);
  if (before == State::kArrived) return;
  if (slot.sends == 1) newest_arrived_ = std::max(newest_arrived_, slot.order);
  last_arrival_ = last_progress_ = now;
  next_timeout_ = {};
  silent_timeouts_ = 0;
  if (before == State::kQueued) {
    --queued_;
    return;
  }
  feedback.size += slot.size;
  feedback.sent = std::max(feedback.sent, slot.last_sent);
  // Of a packet sent twice we do not know which copy came.
  if (slot.sends == 1)
    congestion_.paths.on_arrival(slot.entropy, slot.leads, slot.last_sent, congestion_.rtt.slow(0), now);
}

void Initiator::find_losses_by_entropy(const Sack& sack, Time now) noexcept {
  std::array<Order, UINT8_MAX + 1> newest_on_path{};
  for (int i = AckCc::kBitmapBits - 1 - std::countl_zero(sack.bitmap); i >= 0; --i) {
    Slot* slot = find(sack.base + i);
    if (slot == nullptr) continue;
    Order& newest = newest_on_path[static_cast<std::size_t>(slot->entropy)];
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

void Initiator::find_losses_by_probe(const Sack& sack, std::uint16_t opaque, Time now) noexcept {
  const Probe& probe = probes_[opaque % probes_.size()];
  if (probe.opaque != opaque) return;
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

void Initiator::declare_lost(Psn psn, std::uint64_t Counters::*cause, Time now) noexcept {
  Slot& slot = *find(psn);
  ++(out_.counters().*cause);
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
  ++out_.counters().lost_by_trim;
  last_arrival_ = last_progress_ = now;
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
  ++out_.counters().rewinds;
  for (Psn psn = expected; psn < next_psn(); ++psn) requeue(psn);
}

void Initiator::requeue(Psn psn) noexcept {
  Slot* slot = find(psn);
  if (slot == nullptr || slot->state != State::kInFlight) return;
  withdraw(*slot);
  first_queued_ = queued_++ == 0 ? psn : std::min(psn, first_queued_);
}

void Initiator::withdraw(Slot& slot) noexcept {
  if (slot.state != State::kInFlight) return;
  congestion_.nscc.on_withdrawal(slot.size);
  slot.state = State::kQueued;
}

/// A needless probe costs little, so this does not wait for the estimate to forget a bad spell.
Duration Initiator::probe_timeout() const noexcept {
  return std::min(congestion_.rtt.slow(2), 4 * congestion_.rtt.latest()) + kAckDelay / 2 +
         (ack_requested_ ? 0ns : kAckDelay);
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

void Initiator::on_timeout(Time now) noexcept {
  if (oldest_in_flight().order >= newest_arrived_) {
    Slot& oldest = *find(transmissions_.front());
    ++out_.counters().lost_by_timeout;
    congestion_.paths.on_timeout(oldest.entropy, congestion_.rtt.slow(0), now);
    congestion_.nscc.on_silence(std::exchange(oldest.size, 0));
    requeue(transmissions_.front().psn);
    // These look for a path that works both ways. And if the packet has arrived, and its bytes are unreadable by now,
    // only a probe can finish it.
    for (int sent = 0; sent < kProbesIntoSilence && !opening(); ++sent) {
      send_probe(transmissions_.front().psn, out_.rotate_entropy(), now);
    }
    forget_settled_transmissions();
    must_send_ = true;
    ++silent_timeouts_;
    next_timeout_ = now + backoff(retransmit_timeout(), now - last_progress_);
    return;
  }
  const Time sent_before = now - retransmit_timeout();
  while (!transmissions_.empty() && oldest_in_flight().order < newest_arrived_ &&
         oldest_in_flight().last_sent <= sent_before) {
    declare_lost(transmissions_.front().psn, &Counters::lost_by_timeout, now);
    forget_settled_transmissions();
  }
}

void Initiator::probe_overdue(Time now) noexcept {
  const Time sent_before = now - probe_timeout();
  const Slot* probed = nullptr;
  Psn sack_base;
  int sent = 0;
  for (const Transmission& transmission : transmissions_) {
    const Slot* slot = find(transmission);
    if (slot == nullptr) continue;
    if (slot->last_sent > sent_before || sent >= (slot->order < newest_arrived_ ? kProbesForHoles : kProbesIntoSilence))
      break;
    if (probed != nullptr && probed->entropy == slot->entropy && transmission.psn >= sack_base &&
        transmission.psn - sack_base < AckCc::kBitmapBits) {
      continue;
    }
    probed = slot;
    sack_base = transmission.psn;
    send_probe(sack_base, slot->entropy, now);
    ++sent;
  }
  next_probe_ = now + backoff(probe_timeout(), now - std::max(last_heard_, overdue_since()));
}

void Initiator::send_probe(Psn sack_base, net::Entropy entropy, Time now) noexcept {
  const std::uint16_t opaque = ++probe_count_;
  probes_[opaque % probes_.size()] = {opaque, entropy, last_order_, now};
  auto probe = link_.control(wire::ControlType::kProbe, {});
  probe.set(Control::kAckRequested, true).set(Control::kProbeOpaque, opaque).set(Control::kPayload, sack_base.value());
  ++out_.counters().probes_sent;
  // It must queue behind the packets that it asks about.
  out_.send_control(link_.peer, entropy, probe.bytes(), {}, net::TrafficClass::kData);
}

void Initiator::request_response(Time now) noexcept {
  owes_clear_ = cumulative_ < base_ - 1;
  flush_clear();
  const auto request = link_.control(wire::ControlType::kAckRequest, base_).set(Control::kAckRequested, true);
  out_.send_control(link_.peer, out_.query_entropy(queries_++), request.bytes());
  next_response_request_ = now + backoff(probe_timeout(), now - slots_.front().last_sent);
}

}  // namespace uet::pds
