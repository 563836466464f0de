#include "pds/initiator.hpp"

#include "wire/extensions.hpp"

namespace uet::pds {
namespace {

using wire::AckCc;
using wire::Control;
using wire::NackCode;
using wire::Psn;

constexpr Duration kLongestPause = 50ms;

wire::PdsType request_type(Mode mode, bool asks_credit) noexcept {
  using wire::PdsType;
  if (mode == Mode::kRod) return asks_credit ? PdsType::kRodCcRequest : PdsType::kRodRequest;
  return asks_credit ? PdsType::kRudCcRequest : PdsType::kRudRequest;
}

template <class T>
void make_room(boost::circular_buffer<T>& ring, std::size_t count) {
  if (ring.reserve() < count) ring.set_capacity(std::bit_ceil(std::max<std::size_t>(8, ring.size() + count)));
}

/// The caller fills the element in place: building it first and copying it stalls the processor's store buffer.
template <class T>
T& append_to(boost::circular_buffer<T>& ring) {
  make_room(ring, 1);
  ring.push_back();
  return ring.back();
}

}  // namespace

Initiator::Initiator(const Link& link, Psn start, Mode mode, cc::Context& congestion, Transmitter& out, Tally& tally,
                     Time now) noexcept
    : link_{link},
      mode_{mode},
      congestion_{congestion},
      out_{out},
      tally_{tally},
      start_{start},
      base_{start},
      cumulative_{start - 1},
      last_arrival_{now},
      last_progress_{now} {}

Initiator::~Initiator() {
  for (Slot& slot : slots_) withdraw(slot);
}

bool Initiator::loses_large_packets(Duration time) const noexcept {
  constexpr std::size_t kFitsAnyPath = 512;
  return !empty() && slots_.front().load.length() > kFitsAnyPath && last_heard_ > last_progress_ + time;
}

bool Initiator::can_reopen(Time now) const noexcept {
  // Any process takes a packet with SYN.
  const auto is_spent = [](const Slot& slot) { return slot.sent_with_syn || slot.load.cargo().answered; };
  return !empty() && slots_.front().load.offset() == 0 && now - slots_.front().first_sent < kPacketLifetime &&
         std::ranges::none_of(slots_, is_spent);
}

bool Initiator::has_sent(const wire::View<wire::ForwardHeader>& header) const noexcept {
  using wire::ForwardHeader;
  if (header[ForwardHeader::kSourcePdc] != link_.local) return false;
  if (opening()) return header[ForwardHeader::kSyn] && header[ForwardHeader::kPsn].within(start_, next_psn() - 1);
  return !header[ForwardHeader::kSyn] && header[ForwardHeader::kDestinationPdc] == link_.remote;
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
  append_to(transmissions_) = {.psn = psn, .order = ++last_order_};
  slot.order = last_order_;
  slot.state = State::kInFlight;
  slot.size = static_cast<std::uint16_t>(wire::nominal_size(size));
  slot.entropy = entropy;
  slot.leads = leads;
  slot.last_sent = now;
  if (!again) slot.first_sent = now;
  if (slot.sends < UINT8_MAX) ++slot.sends;
  if (again) tally_.count(&Counters::retransmits);
  --queued_;
  must_send_ = false;
  ack_requested_ = false;
  owes_clear_ = false;
  congestion_.nscc.on_send(slot.size, now);
  if (congestion_.credit) congestion_.credit->spend(slot.size);

  auto header = link_.header<wire::CcRequest>(request_type(mode_, congestion_.credit.has_value()), psn);
  header.set(Request::kRetransmitted, again);
  if (opening()) {
    slot.sent_with_syn = true;
    header.set(Request::kSyn, true)
        .set(Request::kPsnOffset, static_cast<std::uint16_t>(psn - start_))
        .set(wire::kSynListeningPort, out_.listening_port());
  } else {
    header.set(Request::kClearPsnOffset, static_cast<std::int16_t>(base_ - 1 - psn));
  }
  return header;
}

[[gnu::flatten]] void Initiator::send_followers(std::size_t count, Time now) {
  make_room(slots_, count);
  Slot model = slots_.back();
  model.leads = false;
  Load load = model.load;
  for (std::size_t sent = 1; sent <= count; ++sent) {
    slots_.push_back(model);
    slots_.back().load = load = load.follower();
    slots_.back().order += sent;
  }
  last_order_ += count;
  transmissions_.back().followers = static_cast<std::uint32_t>(count);
  congestion_.nscc.on_send(count * model.size, now);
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
  if (cumulative > cumulative_) mark_arrived_up_to(cumulative, feedback, now);

  const Sack sack{cumulative + ack[AckCc::kSackPsnOffset], ack[AckCc::kSackBitmap]};
  const int covered = std::clamp(cumulative - sack.base + 1, 0, AckCc::kBitmapBits);
  const std::uint64_t selective = covered == AckCc::kBitmapBits ? 0 : sack.bitmap >> covered << covered;
  for (std::uint64_t bits = selective; bits != 0; bits &= bits - 1) {
    if (Slot* slot = find(sack.base + std::countr_zero(bits))) mark_arrived(*slot, feedback, now);
  }
  congestion_.paths.on_ack_end();
  congestion_.nscc.on_ack(feedback, now);
  if (congestion_.credit) congestion_.credit->on_heard();
  if (feedback.marked) tally_.count(&Counters::marks_received);
  if (feedback.penalty > 0) tally_.count(&Counters::penalties_received);

  if (selective != 0) find_losses_by_entropy(sack, now);
  if (ack[AckCc::kAnswersProbe]) {
    if (feedback.size > 0) learn_from_needless_probe(ack[AckCc::kProbeOpaque], now - waited);
    find_losses_by_probe(sack, ack[AckCc::kProbeOpaque], now);
  }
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
  if (opening() && psn == start_ - 1) last_heard_ = now;
  if (!psn.within(base_, next_psn())) return Fate::kLives;
  tally_.count(&Counters::nacks_received);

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
      tally_.count(&Counters::tx_refused);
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
  auto slot = slots_.begin();
  // A SACK bit does not say that the response was the default one; the cumulative PSN does.
  if (slot->state != State::kArrived || (base_ > cumulative_ && !slot->load.cargo().answered)) return std::nullopt;
  owes_clear_ = owes_clear_ || base_ > cumulative_;
  next_response_request_ = {};
  int count = 1;
  for (const int covered = cumulative_ - base_; count <= covered && !slot->load.last(); ++slot) ++count;
  const Load load = slot->load;
  slots_.erase_begin(count);
  base_ = base_ + count;
  return load;
}

Time Initiator::deadline() const noexcept {
  const Time resume = paused_until_ != Time{} ? paused_until_ : kNever;
  if (transmissions_.empty()) return std::min(resume, response_deadline());
  return std::min({resume, response_deadline(), probe_deadline(), timeout_deadline()});
}

void Initiator::advance(Time heard_until, Time now) noexcept {
  if (!paused(now)) paused_until_ = {};
  if (heard_until >= response_deadline()) request_response(now);
  if (transmissions_.empty()) return;
  if (heard_until >= timeout_deadline()) on_timeout(heard_until, now);
  if (!transmissions_.empty() && heard_until >= probe_deadline()) probe_overdue(heard_until, now);
}

void Initiator::flush_clear() noexcept {
  if (!std::exchange(owes_clear_, false)) return;
  const auto clear = link_.control(wire::ControlType::kClear, {}).set(Control::kPayload, (base_ - 1).value());
  out_.send_control(link_.peer, out_.rotate_entropy(), clear.bytes());
}

void Initiator::send_keep_alive(Time now) noexcept {
  ++out_.counters().keep_alives_sent;
  // Until the PDC is open a probe can only be refused, and that refusal must not be taken for a later one.
  send_probe(opening() ? start_ - 1 : next_psn(), out_.query_entropy(queries_++), now);
}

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
  while (!transmissions_.empty() && find(transmissions_.front()) == nullptr) {
    Transmission& oldest = transmissions_.front();
    const auto settled = static_cast<std::uint32_t>(std::max(cumulative_ - oldest.psn, 0)) + 1;
    if (settled > oldest.followers) {
      transmissions_.pop_front();
    } else {
      oldest = oldest + settled;
    }
  }
}

/// Learns what it can from the packet that triggered the ACK, and returns its round trip through the network alone.
std::optional<Duration> Initiator::measure(const wire::View<AckCc>& ack, Time arrival) noexcept {
  const std::uint16_t service_time = ack[AckCc::kServiceTime];
  if (ack[AckCc::kAnswersProbe] || service_time == 0) return std::nullopt;
  const Slot* slot = find(ack[AckCc::kPsn] + ack[AckCc::kAckPsnOffset]);
  if (slot == nullptr || slot->state == State::kArrived || slot->sends == 0) return std::nullopt;

  const bool resend_arrived = ack[AckCc::kRetransmitted];
  if (resend_arrived) newest_arrived_ = std::max(newest_arrived_, slot->order);
  if (ack[AckCc::kMarked]) {
    ++tally_.path(slot->entropy).marks_received;
    congestion_.paths.on_congestion(slot->entropy, congestion_.rtt.slow(0), arrival);
  }
  if (resend_arrived && slot->sends != 2) return std::nullopt;

  const Time sent = resend_arrived ? slot->last_sent : slot->first_sent;
  const Duration elapsed = arrival - sent;
  const Duration service = (service_time - 1) * kServiceTimeUnit;
  if (elapsed <= service) return std::nullopt;
  tally_.path(slot->entropy).rtt_ns = (elapsed - service).count();
  ack_delay_ = std::clamp(service, ack_delay_ / 2, std::max(ack_delay_, kAckDelay));
  // The timers allow for a delayed ACK by themselves, but not for a slow receiver.
  congestion_.rtt.add(elapsed - std::min(service, std::max(ack_delay_, kAckDelay)));
  // One path that lags far behind the others is for path selection to answer, and must not shrink the window.
  const bool straggles = congestion_.paths.lateness(sent) > (elapsed - service) / 2;
  return service_time == UINT16_MAX || straggles ? std::nullopt : std::optional{elapsed - service};
}

void Initiator::mark_arrived_up_to(Psn last, cc::Feedback& feedback, Time now) noexcept {
  const Psn first = std::max(base_, std::exchange(cumulative_, last) + 1);
  if (first > last) return;
  const auto is_on_first_trip = [](const Slot& slot) { return slot.state == State::kInFlight && slot.sends == 1; };
  for (auto slot = slots_.begin() + (first - base_), end = slot + (last - first + 1); slot != end;) {
    Slot& head = *slot;
    const bool was_on_first_trip = is_on_first_trip(head);
    mark_arrived(head, feedback, now);
    // The rest of its burst tells nothing more of the path.
    for (++slot; was_on_first_trip && slot != end && is_on_first_trip(*slot) && !slot->leads &&
                 slot->last_sent == head.last_sent && slot->entropy == head.entropy;
         ++slot) {
      slot->state = State::kArrived;
      feedback.size += slot->size;
      newest_arrived_ = std::max(newest_arrived_, slot->order);
    }
  }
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
  if (slot.sends > 1) return;
  feedback.lateness = std::max(feedback.lateness, congestion_.paths.lateness(slot.last_sent));
  congestion_.paths.on_arrival(slot.entropy, slot.leads, slot.last_sent, congestion_.rtt.slow(0), now);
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

}  // namespace uet::pds
