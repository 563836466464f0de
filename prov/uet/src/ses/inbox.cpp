#include "ses/inbox.hpp"

#include "util/memory.hpp"

namespace uet::ses {
namespace {

/// One message may take this share of the cap, so that a few large ones do not push all the small ones past it.
constexpr std::size_t kLargestShare = 16;

std::optional<std::uint64_t> data_of(const Unexpected& message) noexcept {
  if (message.incoming != nullptr) return message.incoming->envelope.data;
  return message.has_data ? std::optional{message.data} : std::nullopt;
}

}  // namespace

Inbox::Inbox(const Limits& limits, std::shared_ptr<ReceiveQueue> receives, Services& services) noexcept
    : limits_{limits}, receives_{std::move(receives)}, services_{services} {}

Inbox::~Inbox() {
  for (const auto& [context, message] : claimed_) destroy(*message);
  for (TagQueue<Unexpected>* queue : {&untagged_, &tagged_}) {
    while (!queue->empty()) destroy(*queue->begin());
  }
}

void Inbox::receive(const ReceiveRequest& request) {
  if (ReceivePtr rest = offer(receives_->make(request), request.tagged)) {
    receives_->posted(request.tagged).push(std::move(rest));
  }
}

ReceivePtr Inbox::offer(ReceivePtr receive, bool tagged) noexcept {
  while (Unexpected* message = find_unexpected(tagged, *receive)) {
    if (!receive->shared) {
      deliver(*message, std::move(receive));
      return {};
    }
    ReceivePtr part;
    if (!with_memory([&] { part = receives_->carve(*receive, message->length, *services_.sink); })) {
      ++services_.counters.out_of_memory;
      receive->withdraw(*services_.sink, Status::kNoMemory);
    }
    if (part) deliver(*message, std::move(part));
    if (receive->shared->spent) return {};
  }
  return receive;
}

void Inbox::peek(const ReceiveRequest& request, Peek action) {
  if (try_peek(request, action)) return;
  services_.sink->complete(
      {.cookie = request.cookie, .status = Status::kNoMessage, .tag = request.tag, .queue = request.queue});
}

bool Inbox::try_peek(const ReceiveRequest& request, Peek action) {
  Unexpected* message = find_unexpected(request.tagged, Receive{request});
  // Until its first packet is here we do not know its data, so it counts as still on its way.
  if (message == nullptr || (message->incoming != nullptr && !message->incoming->has_first)) return false;
  if (action == Peek::kClaim) {
    claimed_.emplace(request.cookie.context, message);
    unexpected(message->tagged).erase(*message);
    message->claimed = true;
  }
  report(*message, request);
  if (action == Peek::kDiscard) discard(*message);
  return true;
}

bool Inbox::take_claimed(const ReceiveRequest& request, bool discarded) {
  const auto claim = claimed_.lower_bound(request.cookie.context);
  if (claim == claimed_.end() || claim->first != request.cookie.context) return false;
  Unexpected& message = *claim->second;
  if (discarded) {
    report(message, request);
    discard(message);
  } else {
    deliver(message, services_.receives.make(request));
  }
  claimed_.erase(claim);
  return true;
}

void Inbox::discard_claimed() noexcept {
  for (const auto& [context, message] : std::exchange(claimed_, {})) discard(*message);
}

void Inbox::close() noexcept {
  closed_ = true;
  discard_claimed();
  for (TagQueue<Unexpected>* queue : {&untagged_, &tagged_}) {
    while (!queue->empty()) discard(*queue->begin());
  }
}

bool Inbox::expects(const net::Address& from, const Envelope& envelope) noexcept {
  return receives_->posted(envelope.kind == Kind::kTaggedSend).find(from, envelope.tag) != nullptr;
}

void Inbox::begin(Incoming& incoming) {
  if (closed_) {
    incoming.verdict = Verdict::kDropped;
    return;
  }
  const Envelope& envelope = incoming.envelope;
  incoming.receive = receives_->take(envelope.kind == Kind::kTaggedSend, incoming.from, envelope.tag, envelope.length,
                                     *services_.sink);
  if (incoming.receive) {
    incoming.receive->match(incoming.from, envelope.tag, envelope.length);
    matched_.push_back(*incoming.receive);
  } else {
    add_unexpected(incoming);
  }
  if (envelope.rendezvous) incoming.verdict = Verdict::kDeferred;
}

void Inbox::place(Incoming& incoming, const Fragment& fragment) {
  if (incoming.receive) {
    services_.counters.rx_placed_bytes += incoming.receive->buffers.write(fragment.offset, fragment.payload);
    return;
  }
  if (incoming.unexpected == nullptr) return;
  Unexpected& message = *incoming.unexpected;
  if (!message.staged && (incoming.envelope.match_complete || !stage(message))) {
    incoming.verdict = incoming.envelope.kind == Kind::kDatagram ? Verdict::kDropped : Verdict::kDeferred;
    return;
  }
  std::ranges::copy(fragment.payload, message.staged.get() + fragment.offset);
  incoming.staged_end = std::max(incoming.staged_end, fragment.offset + fragment.payload.size());
  services_.counters.rx_staged_bytes += fragment.payload.size();
}

void Inbox::finish(Incoming& incoming) {
  const Envelope& envelope = incoming.envelope;
  const bool deferred = incoming.verdict == Verdict::kDeferred;
  if (incoming.verdict != Verdict::kOk && !deferred) return abandon(incoming, Status::kPeerReset);

  if (Unexpected* message = incoming.unexpected) {
    message->incoming = nullptr;
    message->has_data = envelope.data.has_value();
    message->data = envelope.data.value_or(0);
    if (deferred) message->payload = Unexpected::Payload::kAtSender;
  } else if (incoming.receive) {
    incoming.receive->result.data = envelope.data;
    if (!deferred) return incoming.receive->complete(*services_.sink, Status::kOk);
    request_payload(incoming.from, {incoming.flow, envelope.sequence}, envelope.rendezvous,
                    std::move(incoming.receive));
  }
}

void Inbox::abandon(Incoming& incoming, Status status) noexcept {
  if (incoming.receive) incoming.receive->complete(*services_.sink, status);
  if (Unexpected* message = incoming.unexpected) {
    message->incoming = nullptr;
    message->payload = Unexpected::Payload::kLost;
    if (!message->claimed) destroy(*message);
  }
}

Unexpected* Inbox::find_unexpected(bool tagged, const Receive& wanted) noexcept {
  const auto sources = [&] {
    return boost::container::static_vector<std::size_t, 1>(wanted.from ? 1 : 0, wanted.source_key());
  };
  return unexpected(tagged).find(wanted.tag, wanted.ignore, sources,
                                 [&](const Unexpected& message) { return wanted.accepts(message.from, message.tag); });
}

void Inbox::add_unexpected(Incoming& incoming) {
  Unexpected& message = *pool_.make().release();
  message.tag = incoming.envelope.tag;
  message.order = ++arrivals_;
  message.length = incoming.envelope.length;
  message.sequence = incoming.envelope.sequence;
  message.incoming = &incoming;
  message.flow = incoming.flow;
  message.from = incoming.from;
  message.tagged = incoming.envelope.kind == Kind::kTaggedSend;
  message.rendezvous = incoming.envelope.rendezvous;
  unexpected(message.tagged).push(message);
  incoming.unexpected = &message;
  ++services_.counters.unexpected_messages;
}

/// Makes room for the payload, if the cap allows.
bool Inbox::stage(Unexpected& message) const noexcept {
  std::uint64_t& in_use = services_.counters.unexpected_bytes;
  if (message.length > limits_.unexpected_bytes / kLargestShare || in_use + message.length > limits_.unexpected_bytes) {
    return false;
  }
  if (message.length > 0 && !with_memory([&] { message.staged = allocate_storage(message.length); })) {
    ++services_.counters.out_of_memory;
    return false;
  }
  in_use += message.length;
  return true;
}

void Inbox::deliver(Unexpected& message, ReceivePtr receive) noexcept {
  receive->match(message.from, message.tag, message.length);
  receive->result.data = data_of(message);
  matched_.push_back(*receive);
  if (message.staged && message.payload == Unexpected::Payload::kHere) {
    // Holes in a message that is still arriving are copied too. Their packets will overwrite them.
    const std::uint64_t end = message.incoming != nullptr ? message.incoming->staged_end : message.length;
    receive->buffers.write(0, {message.staged.get(), end});
  }

  if (message.incoming != nullptr) {
    message.incoming->receive = std::move(receive);
    message.incoming->unexpected = nullptr;
  } else if (message.payload == Unexpected::Payload::kAtSender) {
    request_payload(message.from, {message.flow, message.sequence}, message.rendezvous, std::move(receive));
  } else {
    receive->complete(*services_.sink,
                      message.payload == Unexpected::Payload::kLost ? Status::kPeerReset : Status::kOk);
  }
  destroy(message);
}

void Inbox::request_payload(const net::Address& from, const MessageId& message, bool rendezvous,
                            ReceivePtr receive) noexcept {
  Envelope request = Envelope::restart(message, rendezvous, receive->result.length);
  request.match_complete = !closed_;
  if (with_memory([&] { services_.outboxes.outbox(from).request_restart(request, receive); })) return;
  receive->complete(*services_.sink, Status::kNoMemory);
  services_.outboxes.on_out_of_memory(from);
}

void Inbox::discard(Unexpected& message) noexcept {
  if (closed_ && message.incoming != nullptr && message.incoming->verdict == Verdict::kOk) {
    message.incoming->verdict = Verdict::kDropped;
  }
  ReceivePtr nowhere;
  if (!with_memory([&] { nowhere = services_.receives.make(ReceiveRequest{}); })) {
    if (message.incoming != nullptr) message.incoming->unexpected = nullptr;
    services_.outboxes.on_out_of_memory(message.from);
    return destroy(message);
  }
  nowhere->silent = true;
  deliver(message, std::move(nowhere));
}

void Inbox::report(const Unexpected& message, const ReceiveRequest& request) const noexcept {
  services_.sink->complete({.cookie = request.cookie,
                            .peer = message.from,
                            .length = message.length,
                            .tag = message.tag,
                            .data = data_of(message),
                            .queue = request.queue});
}

void Inbox::destroy(Unexpected& message) noexcept {
  if (!message.claimed) unexpected(message.tagged).erase(message);
  if (message.staged) services_.counters.unexpected_bytes -= message.length;
  --services_.counters.unexpected_messages;
  pool_.adopt(message).reset();
}

}  // namespace uet::ses
