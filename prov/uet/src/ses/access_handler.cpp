#include "ses/access_handler.hpp"

namespace uet::ses {
namespace {

Buffers memory_of(const Incoming& incoming) noexcept {
  return incoming.region != nullptr ? incoming.region->memory(incoming.envelope) : Buffers{};
}

/// An element may not lie across two pieces of a region.
Verdict check_atomic(const Envelope& envelope, const Buffers& memory) noexcept {
  const bool needs_fetch = envelope.atomic.operand_count() != 1;
  if (!envelope.atomic.valid() || envelope.length > kMaxAtomicSize || (needs_fetch && envelope.kind == Kind::kAtomic)) {
    return Verdict::kUnsupportedAtomic;
  }
  const std::size_t element_size = envelope.atomic.element_size();
  bool whole = true;
  memory.for_each(0, memory.size(), [&](Bytes piece) { whole = whole && piece.size() % element_size == 0; });
  return whole ? Verdict::kOk : Verdict::kUnalignedAtomic;
}

constexpr Access access_of(Kind kind) noexcept {
  return static_cast<Access>(static_cast<int>(kind) - static_cast<int>(Kind::kWrite));
}
static_assert(access_of(Kind::kRead) == Access::kRead && access_of(Kind::kFetchingAtomic) == Access::kFetchingAtomic);

bool is_long_read(const Envelope& envelope) noexcept {
  return envelope.kind == Kind::kRead && Outbox::reads_live_memory(envelope.length);
}

RemoteAccess report_of(const Incoming& incoming) noexcept {
  const Envelope& envelope = incoming.envelope;
  return {.access = access_of(envelope.kind),
          .region_owner = incoming.region != nullptr ? incoming.region->owner() : nullptr,
          .peer = incoming.from,
          .queue = envelope.queue,
          .length = envelope.length,
          .data = envelope.data,
          .atomic = envelope.atomic};
}

}  // namespace

void AccessHandler::begin(Incoming& incoming) {
  const auto [verdict, region] = regions_.find(incoming.envelope);
  incoming.verdict = verdict;
  incoming.region = region;
  if (region != nullptr) region->lend(incoming.region_use);
  if (verdict == Verdict::kOk && incoming.envelope.is_atomic()) {
    incoming.verdict = check_atomic(incoming.envelope, memory_of(incoming));
  }
}

void AccessHandler::place(Incoming& incoming, const Fragment& fragment) {
  const Envelope& envelope = incoming.envelope;
  if (incoming.region_use.revoked()) {
    incoming.verdict = Verdict::kBadKey;
  } else if (envelope.kind == Kind::kWrite) {
    services_.counters.rx_placed_bytes += memory_of(incoming).write(fragment.offset, fragment.payload);
  } else if (is_long_read(envelope)) {
    services_.outboxes.outbox(incoming.from).reply_from(*incoming.region, envelope, report_of(incoming));
  } else if (envelope.kind == Kind::kRead) {
    services_.outboxes.outbox(incoming.from).reply(envelope, memory_of(incoming));
  } else if (fragment.first && fragment.last) {
    apply(incoming, fragment.payload);
  } else {
    if (!incoming.operands) incoming.operands = Storage{new std::byte[envelope.payload_size()]{}};
    std::ranges::copy(fragment.payload, incoming.operands.get() + fragment.offset);
  }
}

void AccessHandler::finish(Incoming& incoming) {
  if (incoming.verdict != Verdict::kOk) return;
  const Envelope& envelope = incoming.envelope;
  if (incoming.operands) apply(incoming, {incoming.operands.get(), envelope.payload_size()});
  ++services_.counters.remote_accesses;
  if (!is_long_read(envelope)) services_.sink->accessed(report_of(incoming));
}

void AccessHandler::apply(Incoming& incoming, Bytes operands) {
  const Envelope& envelope = incoming.envelope;
  const bool fetches = envelope.kind == Kind::kFetchingAtomic;
  previous_.resize(fetches ? envelope.length : 0);
  const Bytes compare = operands.subspan(std::min<std::size_t>(envelope.length, operands.size()));

  std::size_t done = 0;
  memory_of(incoming).for_each(0, envelope.length, [&](MutableBytes piece) {
    const auto part = [&](auto array) { return array.empty() ? array : array.subspan(done, piece.size()); };
    envelope.atomic.apply(piece, part(operands), part(compare), part(MutableBytes{previous_}));
    done += piece.size();
  });
  if (fetches) services_.outboxes.outbox(incoming.from).reply(envelope, Buffers{Bytes{previous_}});
}

}  // namespace uet::ses
