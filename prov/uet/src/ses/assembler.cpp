#include "ses/assembler.hpp"

namespace uet::ses {

Assembler::Assembler(const net::Address& from, const MessageId& first, bool ordered, Inbox& inbox,
                     Counters& counters) noexcept
    : from_{from}, flow_{first.flow}, ordered_{ordered}, next_{first.sequence}, inbox_{inbox}, counters_{counters} {}

Assembler::~Assembler() { abandon(Status::kPeerReset); }

bool Assembler::has_room_for(const Request& request) const noexcept {
  if (!inbox_.full()) return true;
  std::optional<bool> has_room;
  request.for_each([&](const Fragment& fragment) {
    if (!has_room && !has_begun(widen(fragment.envelope.sequence, next_))) {
      has_room = inbox_.expects(from_, fragment.envelope);
    }
  });
  return has_room.value_or(true);
}

void Assembler::deliver(const Request& request, VerdictWriter& verdicts) {
  request.for_each([&](const Fragment& fragment) { verdicts.add(deliver(fragment)); });
}

void Assembler::abandon(Status status) noexcept {
  for (const auto& [sequence, incoming] : arriving_) inbox_.abandon(*incoming, status);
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
  next_ = std::max(next_, sequence + 1);
  const auto start = [&](Incoming& incoming) {
    incoming.envelope.sequence = sequence;
    inbox_.begin(incoming);
    return inbox_.place(incoming, fragment);
  };
  if (!fragment.first || !fragment.last) {
    return start(
        *arriving_.emplace(sequence, inbox_.incoming_pool().make(from_, flow_, fragment.envelope)).first->second);
  }
  Incoming whole{from_, flow_, fragment.envelope};
  const Verdict verdict = start(whole);
  inbox_.finish(whole);
  return verdict;
}

Verdict Assembler::continue_with(Incoming& incoming, const Fragment& fragment) {
  if (fragment.envelope.length != incoming.envelope.length || fragment.envelope.kind != incoming.envelope.kind) {
    ++counters_.rx_malformed;
    return Verdict::kDropped;
  }
  const Verdict verdict = inbox_.place(incoming, fragment);
  if (incoming.has_last && incoming.received >= incoming.expected) {
    inbox_.finish(incoming);
    arriving_.erase(Sequence{incoming.envelope.sequence});
  }
  return verdict;
}

}  // namespace uet::ses
