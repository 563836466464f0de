#include "ses/inbox.hpp"

namespace uet::ses {
namespace {

/// One message may take this share of the cap, so that a few large ones do not push all the small ones past it.
constexpr std::size_t kLargestShare = 16;

std::optional<std::uint64_t> data_of(const Unexpected& message) noexcept {
  return message.has_data ? std::optional{message.data} : std::nullopt;
}

}  // namespace

Inbox::Inbox(const Limits& limits, Services& services, Outboxes& outboxes) noexcept
    : limits_{limits},
      services_{services},
      outboxes_{outboxes},
      untagged_{services.receives},
      tagged_{services.receives} {}

Inbox::~Inbox() {
  for (const auto& [context, message] : claimed_) destroy(*message);
  for (Queues* each : {&untagged_, &tagged_}) {
    while (!each->unexpected.empty()) destroy(*each->unexpected.begin());
  }
}

void Inbox::receive(const ReceiveRequest& request) {
  ReceivePtr receive = services_.receives.make(request);
  if (Unexpected* message = find_unexpected(request)) return deliver(*message, std::move(receive));
  queues(request.tagged).posted.push(std::move(receive));
}

void Inbox::peek(const ReceiveRequest& request, Peek action) {
  Unexpected* message = find_unexpected(request);
  // Until its first packet is here we do not know its data, so it counts as still on its way.
  if (message == nullptr || (message->incoming != nullptr && !message->incoming->has_first)) {
    return services_.sink->complete({.cookie = request.cookie, .status = Status::kNoMessage, .tag = request.tag});
  }
  if (action == Peek::kClaim) {
    claimed_.emplace(request.cookie.context, message);
    queues(message->tagged).unexpected.erase(*message);
    message->claimed = true;
  }
  report(*message, request.cookie);
  if (action == Peek::kDiscard) discard(*message);
}

bool Inbox::take_claimed(const ReceiveRequest& request, bool discarded) {
  const auto claim = claimed_.lower_bound(request.cookie.context);
  if (claim == claimed_.end() || claim->first != request.cookie.context) return false;
  Unexpected& message = *claim->second;
  claimed_.erase(claim);
  if (discarded) {
    report(message, request.cookie);
    discard(message);
  } else {
    deliver(message, services_.receives.make(request));
  }
  return true;
}

void Inbox::cancel(const void* context) noexcept {
  for (Queues* each : {&tagged_, &untagged_}) {
    if (Receive* receive = each->posted.find(context)) {
      return each->posted.take(*receive)->complete(*services_.sink, Status::kCancelled);
    }
  }
}

void Inbox::close() {
  closed_ = true;
  for (const auto& [context, message] : std::exchange(claimed_, {})) discard(*message);
  for (Queues* each : {&untagged_, &tagged_}) {
    each->posted.clear();
    while (!each->unexpected.empty()) discard(*each->unexpected.begin());
  }
}

bool Inbox::expects(const net::Address& from, const Envelope& envelope) noexcept {
  return !envelope.is_send() || queues(envelope.kind == Kind::kTaggedSend).posted.find(from, envelope.tag) != nullptr;
}

void Inbox::begin(Incoming& incoming) {
  const Envelope& envelope = incoming.envelope;
  if (envelope.is_send()) {
    PostedReceives& posted = queues(envelope.kind == Kind::kTaggedSend).posted;
    if (Receive* receive = posted.find(incoming.from, envelope.tag)) {
      receive->match(incoming.from, envelope.tag, envelope.length);
      incoming.receive = posted.take(*receive);
    } else if (!closed_) {
      add_unexpected(incoming);
    }
  } else if (envelope.kind == Kind::kRestart) {
    outboxes_.outbox(incoming.from).on_restart(envelope);
  } else if (Outbox* outbox = outboxes_.find_outbox(incoming.from)) {
    incoming.receive = outbox->take_awaiting(envelope.token);
  }
}

Verdict Inbox::place(Incoming& incoming, const Fragment& fragment) {
  if (fragment.first) {
    incoming.has_first = true;
    incoming.envelope.data = fragment.envelope.data;
    if (incoming.unexpected != nullptr) {
      incoming.unexpected->has_data = fragment.envelope.data.has_value();
      incoming.unexpected->data = fragment.envelope.data.value_or(0);
    }
  }
  if (fragment.is_announcement()) return Verdict::kOk;

  const bool first_to_arrive = incoming.received == 0 && !incoming.has_last;
  incoming.received += fragment.payload.size();
  if (fragment.last) {
    incoming.has_last = true;
    incoming.expected = fragment.offset + fragment.payload.size();
  }
  if (incoming.deferred) return Verdict::kOk;

  if (incoming.receive) {
    services_.counters.rx_placed_bytes += incoming.receive->buffers.write(fragment.offset, fragment.payload);
  } else if (incoming.unexpected != nullptr) {
    if (first_to_arrive && !stage(incoming)) return Verdict::kDeferred;
    std::ranges::copy(fragment.payload, incoming.unexpected->staged.get() + fragment.offset);
    incoming.staged_end = std::max(incoming.staged_end, fragment.offset + fragment.payload.size());
    services_.counters.rx_staged_bytes += fragment.payload.size();
  }
  return Verdict::kOk;
}

void Inbox::finish(Incoming& incoming) {
  const Envelope& envelope = incoming.envelope;
  if (envelope.kind == Kind::kRefusal || (!incoming.deferred && incoming.received != envelope.payload_size())) {
    return abandon(incoming, Status::kPeerReset);
  }
  if (incoming.unexpected != nullptr) incoming.unexpected->incoming = nullptr;
  if (!incoming.receive) return;

  if (envelope.is_send()) incoming.receive->result.data = envelope.data;
  if (incoming.deferred) {
    outboxes_.outbox(incoming.from).request_restart({incoming.flow, envelope.sequence}, std::move(incoming.receive));
  } else {
    incoming.receive->complete(*services_.sink, Status::kOk);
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

Unexpected* Inbox::find_unexpected(const ReceiveRequest& request) noexcept {
  return queues(request.tagged).unexpected.find(request.tag, request.ignore, [&](const Unexpected& message) {
    return tags_match(request.tag, message.tag, request.ignore) && (!request.from || *request.from == message.from);
  });
}

void Inbox::add_unexpected(Incoming& incoming) {
  Unexpected& message = *unexpected_pool_.make().release();
  message.tag = incoming.envelope.tag;
  message.length = incoming.envelope.length;
  message.sequence = incoming.envelope.sequence;
  message.incoming = &incoming;
  message.flow = incoming.flow;
  message.from = incoming.from;
  message.tagged = incoming.envelope.kind == Kind::kTaggedSend;
  queues(message.tagged).unexpected.push(message);
  incoming.unexpected = &message;
  ++services_.counters.unexpected_messages;
}

/// Makes room for the payload, or else leaves it with its sender.
bool Inbox::stage(Incoming& incoming) {
  Unexpected& message = *incoming.unexpected;
  std::uint64_t& in_use = services_.counters.unexpected_bytes;
  if (incoming.envelope.match_complete || message.length > limits_.unexpected_bytes / kLargestShare ||
      in_use + message.length > limits_.unexpected_bytes) {
    incoming.deferred = true;
    message.payload = Unexpected::Payload::kAtSender;
    return false;
  }
  if (message.length > 0) message.staged = allocate_storage(message.length);
  in_use += message.length;
  return true;
}

void Inbox::deliver(Unexpected& message, ReceivePtr receive) {
  receive->match(message.from, message.tag, message.length);
  receive->result.data = data_of(message);
  if (message.staged) {
    // Holes in a message that is still arriving are copied too. Their packets will overwrite them.
    const std::uint64_t end = message.incoming != nullptr ? message.incoming->staged_end : message.length;
    receive->buffers.write(0, {message.staged.get(), end});
  }

  if (message.incoming != nullptr) {
    message.incoming->receive = std::move(receive);
    message.incoming->unexpected = nullptr;
  } else if (message.payload == Unexpected::Payload::kAtSender) {
    outboxes_.outbox(message.from).request_restart({message.flow, message.sequence}, std::move(receive));
  } else {
    receive->complete(*services_.sink,
                      message.payload == Unexpected::Payload::kLost ? Status::kPeerReset : Status::kOk);
  }
  destroy(message);
}

void Inbox::discard(Unexpected& message) {
  ReceivePtr nowhere = services_.receives.make(ReceiveRequest{});
  nowhere->silent = true;
  deliver(message, std::move(nowhere));
}

void Inbox::report(const Unexpected& message, const Cookie& cookie) const noexcept {
  services_.sink->complete(
      {.cookie = cookie, .peer = message.from, .length = message.length, .tag = message.tag, .data = data_of(message)});
}

void Inbox::destroy(Unexpected& message) noexcept {
  if (!message.claimed) queues(message.tagged).unexpected.erase(message);
  if (message.staged) services_.counters.unexpected_bytes -= message.length;
  --services_.counters.unexpected_messages;
  unexpected_pool_.adopt(message).reset();
}

}  // namespace uet::ses
