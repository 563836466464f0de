#include "pds/target.hpp"

#include "wire/extensions.hpp"

namespace uet::pds {
namespace {

using wire::AckCc;
using wire::Psn;

constexpr std::uint32_t kSackAlignment = 8;
/// PSNs this far apart fit one bitmap wherever its aligned base falls.
constexpr int kSackSpan = AckCc::kBitmapBits - kSackAlignment;
constexpr int kResponsesPerRequest = 16;

Psn align_down(Psn psn) noexcept { return Psn{psn.value() - psn.value() % kSackAlignment}; }

template <class T>
T saturate(std::int64_t value) noexcept {
  return static_cast<T>(std::clamp<std::int64_t>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

}  // namespace

bool Target::admit(const Arrival& arrival, Time now) {
  if (!in_window(arrival.psn)) {
    tally_.count(&Counters::rx_stray);
    return false;
  }
  if (arrival.mode != mode_) {
    refuse(arrival, wire::NackCode::kModeMismatch);
    return false;
  }
  if (!received_.contains(arrival.psn)) {
    const Psn expected = received_.contiguous() + 1;
    if (mode_ == Mode::kRud || arrival.psn == expected) return true;
    out_.send_nack(link_, wire::NackCode::kRodOutOfOrder, arrival.psn, arrival.retransmitted, expected);
    return false;
  }

  tally_.count(&Counters::rx_duplicates);
  if (arrival.psn <= cleared_) return false;
  owe_ack(arrival, now);
  const auto kept = kept_.find(arrival.psn);
  if (kept != kept_.end() && !kept->second.empty()) send_response(arrival.psn, kept->second, now);
  return false;
}

void Target::accept(const Arrival& arrival, Bytes response, Time now) {
  if (response.empty()) {
    record(arrival, now);
  } else {
    accept_pending(arrival, now);
    resolve(arrival.psn, response, now);
  }
}

void Target::accept_pending(const Arrival& arrival, Time now) {
  kept_.try_emplace(arrival.psn);
  record(arrival, now);
}

void Target::resolve(Psn psn, Bytes response, Time now) {
  const auto kept = kept_.find(psn);
  if (kept == kept_.end()) return;
  if (response.empty()) {
    kept_.erase(kept);
    owe_ack(cumulative(), now, now);
  } else {
    kept->second.assign(response.begin(), response.end());
    send_response(psn, response, now);
  }
}

void Target::refuse(const Arrival& arrival, wire::NackCode code) noexcept {
  tally_.count(&Counters::rx_refused);
  out_.send_nack(link_, code, arrival.psn, arrival.retransmitted);
}

void Target::clear(Psn psn, Time now) noexcept {
  if (!psn.within(cleared_, received_.contiguous())) return;
  cleared_ = psn;
  if (kept_.empty() || kept_.begin()->first > psn) return;
  kept_.erase(kept_.begin(), kept_.upper_bound(psn));
  if (cumulative() > psn) owe_ack(cumulative(), now, now);
}

void Target::on_probe(Psn sack_base, std::uint16_t opaque, Duration waited, Time now) noexcept {
  if (!in_window(sack_base - 1)) return;
  if (received_.contains(sack_base)) blame_last_ack(waited, now);
  send(ack_from(sack_base).set(AckCc::kAnswersProbe, true).set(AckCc::kProbeOpaque, opaque).bytes(), now);
}

void Target::on_ack_request(Psn psn, Time now) noexcept {
  if (!in_window(psn)) return;
  if (!received_.contains(psn)) return out_.send_nack(link_, wire::NackCode::kNotReceived, psn, false);
  auto kept = kept_.find(psn);
  if (kept == kept_.end()) return owe_ack(cumulative(), now, now);
  if (kept->second.empty()) return out_.send_nack(link_, wire::NackCode::kStillProcessing, psn, false);
  // Whatever lost this response has probably lost its neighbours too.
  for (int sent = 0; sent < kResponsesPerRequest && kept != kept_.end() && !kept->second.empty(); ++sent, ++kept) {
    send_response(kept->first, kept->second, now);
  }
}

void Target::send_keep_alive(Time now) noexcept {
  ++out_.counters().keep_alives_sent;
  auto request = link_.control(wire::ControlType::kClearRequest, start_);
  send_control(request.set(wire::kControlListeningPort, out_.listening_port()).bytes(), now);
}

bool Target::on_close(Psn psn, Time now) noexcept {
  if (!psn.within(received_.contiguous() + 1, received_.contiguous() + 1 + PsnSet::kRange)) return false;
  send(link_.header<wire::Ack>(wire::PdsType::kAck, psn).bytes(), now);
  return true;
}

wire::Builder<AckCc> Target::take_ack(Time now) noexcept {
  const Owed owed = *std::exchange(owed_, std::nullopt);
  // As low as it can start, since the holes below the newest packets are what tells of losses.
  auto ack = ack_from(std::max(align_down(cumulative() + 1), align_down(owed.highest - kSackSpan)));
  const cc::BackPressure::Signal pressure = back_pressure_.take(now);
  last_ack_path_.reset();
  ack.set(AckCc::kAckPsnOffset, saturate<std::int16_t>(owed.trigger - cumulative()))
      .set(AckCc::kRetransmitted, owed.retransmitted)
      .set(AckCc::kMarked, owed.marked)
      .set(AckCc::kWindowPenalty, pressure.penalty)
      .set(AckCc::kRestoreWindow, pressure.restore);
  if (owed.trigger_arrived) {
    ack.set(AckCc::kServiceTime, saturate<std::uint16_t>(1 + (now - *owed.trigger_arrived) / kServiceTimeUnit));
  }
  return ack;
}

void Target::send_ack(Time now) noexcept { send(take_ack(now).bytes(), now); }

void Target::add_ack_to_burst(Time now) noexcept {
  if (!out_.burst_takes(AckCc::kSize)) return;
  ++out_.counters().acks_bundled;
  take_ack(now).write(out_.add_packet(AckCc::kSize, AckCc::kSize, false));
}

Psn Target::cumulative() const noexcept {
  return kept_.empty() ? received_.contiguous() : std::min(received_.contiguous(), kept_.begin()->first - 1);
}

void Target::record(const Arrival& arrival, Time now) {
  received_.insert(arrival.psn);
  received_bytes_ += wire::nominal_size(arrival.size);
  back_pressure_.on_arrival(arrival.backlog);
  owe_ack(arrival, now);
  if (arrival.ack_within < kAckDelay && arrival.psn > received_.contiguous()) {
    asked_early_ = std::max(arrival.psn, asked_early_.value_or(arrival.psn));
  } else if (asked_early_ && *asked_early_ <= received_.contiguous()) {
    asked_early_.reset();
    owed_->deadline = now;
  }
}

void Target::owe_ack(Psn psn, Time deadline, Time now) noexcept {
  if (owed_ && owed_->highest > cumulative() && psn > cumulative()) {
    const Psn lowest = std::max(cumulative() + 1, std::min(psn, owed_->lowest));
    if (std::max(psn, owed_->highest) - lowest > kSackSpan) send_ack(now);
  }
  if (!owed_) {
    owed_ = Owed{.trigger = psn, .lowest = psn, .highest = psn, .deadline = deadline};
    return;
  }
  owed_->deadline = std::min(deadline, owed_->deadline);
  if (psn <= cumulative()) return;
  owed_->lowest = owed_->highest <= cumulative() ? psn : std::min(psn, owed_->lowest);
  owed_->highest = std::max(psn, owed_->highest);
}

void Target::owe_ack(const Arrival& arrival, Time now) noexcept {
  owe_ack(arrival.psn, arrival.retransmitted || arrival.marked ? now : now + arrival.ack_within, now);
  owed_->trigger = arrival.psn;
  owed_->trigger_arrived = now - arrival.waited;
  owed_->retransmitted = arrival.retransmitted;
  owed_->marked = owed_->marked || arrival.marked;
}

void Target::send_response(Psn psn, Bytes response, Time now) noexcept {
  owe_ack(psn, now, now);
  if (owed_->trigger != psn) {
    owed_->trigger = psn;
    owed_->trigger_arrived.reset();
    owed_->retransmitted = false;
  }
  auto ack = take_ack(now);
  ack.set(AckCc::kNextHeader, wire::NextHeader::kResponse).set(AckCc::kRequest, wire::AckRequest::kClear);
  send(ack.bytes(), now, response);
}

wire::Builder<AckCc> Target::ack_from(Psn sack_base) const noexcept {
  constexpr std::uint64_t kByteUnit = 256;
  const auto offset = saturate<std::int16_t>(sack_base - cumulative());
  return link_.header<AckCc>(wire::PdsType::kAckCc, cumulative())
      .set(AckCc::kMaxPsnRange, PsnSet::kRange / AckCc::kRangeUnit)
      .set(AckCc::kSackPsnOffset, offset)
      .set(AckCc::kSackBitmap, received_.bitmap(cumulative() + offset))
      .set(AckCc::kReceivedBytes, static_cast<std::uint32_t>((received_bytes_ + kByteUnit - 1) / kByteUnit))
      .set(AckCc::kOutOfOrderCount, static_cast<std::uint16_t>(received_.out_of_order()));
}

void Target::send(Bytes ack, Time now, Bytes response) noexcept {
  ++out_.counters().acks_sent;
  last_ack_ = now;
  last_ack_path_ = pick_path(now);
  out_.send_control(link_.peer, *last_ack_path_, ack, response);
}

/// The sender asks after a packet that we have, though our last ACK has had time to reach it.
void Target::blame_last_ack(Duration waited, Time now) noexcept {
  if (!owed_ && last_ack_path_ && now - waited - last_ack_ > kAckDelay / 2) paths_.shun(*last_ack_path_, now);
}

}  // namespace uet::pds
