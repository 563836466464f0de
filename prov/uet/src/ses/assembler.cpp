#include "ses/assembler.hpp"

namespace uet::ses {

Assembler::Assembler(const net::Address& from, const MessageId& first, bool ordered, Intake& intake, Counters& counters)
    : from_{from}, flow_{first.flow}, ordered_{ordered}, next_{first.sequence}, intake_{intake}, counters_{counters} {}

bool Assembler::has_room_for(const Request& request) const noexcept {
  const bool continues = !request.first.first && has_begun(sequence_of(request));
  if (continues || !intake_.full()) return true;
  std::optional<bool> has_room;
  request.for_each([&](const Fragment& fragment) {
    if (!has_room && !has_begun(widen(fragment.envelope.sequence, next_))) {
      has_room = intake_.expects(from_, fragment.envelope);
    }
  });
  return has_room.value_or(true);
}

void Assembler::deliver(const Request& request, VerdictWriter& verdicts) {
  request.for_each([&](const Fragment& fragment) { verdicts.add(deliver(fragment)); });
}

void Assembler::abandon(Status status) {
  for (const auto& [sequence, incoming] : arriving_) Intake::abandon(*incoming, status);
  arriving_.clear();
}

bool Assembler::has_begun(Sequence sequence) const noexcept {
  return sequence < next_ && (ordered_ || arriving_.contains(sequence));
}

Verdict Assembler::deliver(const Fragment& fragment) {
  const Sequence sequence = widen(fragment.envelope.sequence, next_);
  if (has_begun(sequence)) {
    if (const auto found = arriving_.find(sequence); found != arriving_.end()) {
      return continue_with(*found->second, fragment);
    }
    if (fragment.is_announcement()) return Verdict::kOk;  // The message has overtaken it.
  } else if (in_turn(sequence)) {
    return begin(fragment, sequence);
  }
  ++counters_.rx_malformed;
  return Verdict::kDropped;
}

Verdict Assembler::begin(const Fragment& fragment, Sequence sequence) {
  const auto start = [&](Incoming& incoming) {
    next_ = std::max(next_, sequence + 1);
    incoming.envelope.sequence = sequence;
    intake_.begin(incoming);
    return Intake::take(incoming, fragment);
  };
  if (fragment.first && fragment.last) {
    Incoming whole{from_, flow_, fragment.envelope};
    return start(whole);
  }
  Incoming& incoming = *arriving_.emplace(sequence, intake_.pool().make(from_, flow_, fragment.envelope)).first->second;
  behind_barrier_ = fragment.envelope.barrier;
  const Verdict verdict = start(incoming);
  forget_if_ended(incoming);
  return verdict;
}

Verdict Assembler::continue_with(Incoming& incoming, const Fragment& fragment) {
  if (fragment.envelope.payload_size() != incoming.envelope.payload_size() ||
      fragment.envelope.kind != incoming.envelope.kind || fragment.envelope.job != incoming.envelope.job) {
    ++counters_.rx_malformed;
    return Verdict::kDropped;
  }
  const Verdict verdict = Intake::take(incoming, fragment);
  forget_if_ended(incoming);
  return verdict;
}

void Assembler::forget_if_ended(const Incoming& incoming) noexcept {
  if (!Intake::has_ended(incoming)) return;
  if (incoming.envelope.barrier) behind_barrier_ = false;
  arriving_.erase(Sequence{incoming.envelope.sequence});
}

}  // namespace uet::ses
