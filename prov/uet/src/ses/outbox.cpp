#include "ses/outbox.hpp"

#include "util/memory.hpp"

namespace uet::ses {
namespace {

/// Up to this size a copy is cheaper than making the sender wait for a round trip.
constexpr std::size_t kCopyLimit = 16 * kKiB;
/// Behind this much that has yet to leave, a copy would only fall out of the cache.
constexpr std::size_t kMostBytesAheadOfCopy = 256 * kKiB;
/// While the receiver has this many of our sends deferred, large ones are not sent ahead only to be thrown away.
constexpr std::size_t kRendezvousAfter = 4;
constexpr std::size_t kRendezvousSize = 64 * kKiB;

constexpr std::array kKindOfAccess{Kind::kWrite, Kind::kRead, Kind::kAtomic, Kind::kFetchingAtomic};

/// Calls `visit(record, send)` for each, and empties the bundle. `send` is the record's entry in `watched`, if any.
void unpack(Bundle& bundle, auto visit) {
  for (Bytes rest = bundle.records(); !rest.empty();) {
    Fragment record = take_record(rest);
    record.envelope.sequence = widen(record.envelope.sequence, bundle.first_sequence);
    const bool watched =
        !bundle.watched.empty() && bundle.watched.front().envelope.sequence == record.envelope.sequence;
    visit(record, watched ? bundle.watched.pop() : SendPtr{});
  }
  bundle.size = bundle.record_count = bundle.announcement_count = bundle.unwatched_sends = 0;
}

}  // namespace

Outbox::Outbox(const Parameters& parameters, Services& services)
    : parameters_{parameters},
      services_{services},
      packer_{parameters.first.sequence, parameters.ordered, parameters.packet_size, services},
      fenced_{services.sends} {}

void Outbox::post(const SendRequest& request) {
  const Buffers payload{request.buffers};
  Envelope envelope{.kind = request.tagged ? Kind::kTaggedSend : Kind::kSend,
                    .queue = request.queue,
                    .match_complete = request.completes == Completes::kWhenMatched,
                    .rendezvous = payload.size() >= kRendezvousSize && deferred_.size() >= kRendezvousAfter,
                    .job = services_.job,
                    .length = payload.size(),
                    .tag = request.tag,
                    .data = request.data};
  const bool unfenced = !request.fence && fenced_.empty();
  const bool is_small = packer_.is_small(envelope);
  const bool worth_a_copy =
      is_small || (payload.size() <= kCopyLimit && packer_.unsent_bytes() < kMostBytesAheadOfCopy);
  // While the peer defers, waiting for it is what keeps our copies from piling up.
  const bool completes_now = request.completes == Completes::kWhenReusable &&
                             (request.inject || (worth_a_copy && deferred_.empty() && unfenced));
  if (completes_now && unfenced && is_small) {
    ++packer_.append(envelope, payload).unwatched_sends;
  } else {
    SendPtr send = services_.sends.make(envelope, payload);
    send->user_kind = envelope.kind;
    send->regarded_as_sent = completes_now || request.inject;
    send->fence = request.fence;
    if (send->regarded_as_sent) send->copy_payload();
    if (!completes_now) send->cookie = request.cookie;
    if (envelope.rendezvous) ++services_.counters.sends_by_rendezvous;
    submit(std::move(send));
  }
  if (completes_now) services_.sink->complete({.cookie = request.cookie, .peer = parameters_.peer});
}

void Outbox::post(const AccessRequest& request) {
  const Envelope envelope{.kind = kKindOfAccess[static_cast<std::size_t>(request.access)],
                          .queue = request.queue,
                          .atomic = request.atomic,
                          .job = services_.job,
                          .length = request.length,
                          .tag = request.key,
                          .address = request.address,
                          .data = request.data};

  SendPtr send = services_.sends.make(envelope, envelope.payload_size() > 0 ? Buffers{request.source} : Buffers{});
  send->user_kind = envelope.kind;
  send->regarded_as_sent = request.inject;
  send->fence = request.fence;
  if (request.access == Access::kRead || request.access == Access::kFetchingAtomic) {
    send->reply = services_.receives.make(ReceiveRequest{.buffers = request.results, .cookie = request.cookie});
    send->reply->match(parameters_.peer, 0, request.length);
  } else {
    send->cookie = request.cookie;
  }
  // A reply ends the operation, but the request's packets are sent again until they are acknowledged.
  const bool outlives_source = request.inject || request.access == Access::kFetchingAtomic;
  if (envelope.payload_size() > request.length) {
    send->copy_payload(Buffers{request.compare});
  } else if (outlives_source && !(packer_.is_small(envelope) && fenced_.empty() && may_issue(*send))) {
    send->copy_payload();
  }
  submit(std::move(send));
}

/// The place for the reply comes first, since a request cannot be taken back.
Outbox::Awaiting& Outbox::send_and_await(auto send_request) {
  const Sequence sequence = packer_.next_sequence();
  Awaiting& awaiting = awaiting_[token_of(sequence)];
  if (!with_memory(send_request)) {
    awaiting_.erase(token_of(sequence));
    throw std::bad_alloc{};
  }
  awaiting.request = sequence;
  return awaiting;
}

void Outbox::request_restart(Envelope request, ReceivePtr& receive) {
  request.job = services_.job;
  const auto send_request = [&] { packer_.append(request, {}); };
  if (request.length > 0) {
    send_and_await(send_request).receive = std::move(receive);
    return;
  }
  send_request();
  receive->complete(*services_.sink, Status::kOk);
}

bool Outbox::on_restart(const Envelope& request) {
  const MessageId message = request.restarted();
  if (message.flow != flow()) return false;
  const auto found = deferred_.find(message.sequence);
  if (found == deferred_.end()) {
    return packer_.is_on_its_way(message.sequence) && early_restarts_.emplace(message.sequence, request).second;
  }
  SendPtr send = std::move(found.value());
  deferred_.erase(found);
  restart(std::move(send), request);
  release_fenced();
  return true;
}

void Outbox::reply(const Envelope& request, const Buffers& bytes) {
  Envelope envelope = Envelope::reply(request, bytes.size());
  if (packer_.is_small(envelope)) {
    packer_.append(envelope, bytes);
    return;
  }
  SendPtr send = services_.sends.make(envelope, bytes);
  send->copy_payload();
  packer_.enqueue(send);
}

bool Outbox::reads_live_memory(std::uint64_t length) noexcept { return length > kCopyLimit; }

void Outbox::reply_from(Region& region, const Envelope& read, const RemoteAccess& access) {
  SendPtr send = services_.sends.make(Envelope::reply(read, read.length), region.memory(read));
  send->served = std::make_unique<RemoteAccess>(access);
  region.lend(send->region);
  packer_.enqueue(send);
}

Receive* Outbox::find_awaiting(Token token) noexcept {
  const auto found = awaiting_.find(token);
  return found == awaiting_.end() ? nullptr : found->second.receive.get();
}

void Outbox::end_awaiting(Token token, Status status) noexcept {
  complete_awaiting(token, status);
  release_fenced();
}

void Outbox::on_response(Lane lane, pds::Cargo& cargo, const VerdictReader& verdicts) noexcept {
  if (lane == Lane::kBulk) {
    static_cast<Send&>(cargo).verdict = verdicts[0];
    return;
  }
  std::size_t index = 0;
  unpack(static_cast<Bundle&>(cargo), [&](const Fragment& record, SendPtr send) {
    const Verdict verdict = verdicts[index++];
    const auto revive = [&] {
      send = services_.sends.make(record.envelope, Buffers{record.payload});
      if (record.envelope.is_send()) send->user_kind = record.envelope.kind;
      send->copy_payload();
    };
    if (!send && verdict != Verdict::kOk && record.last && !with_memory(revive)) {
      Send lost{record.envelope, {}};
      lost.user_kind = record.envelope.kind;
      return end_for_memory(lost);
    }
    if (send) conclude(std::move(send), verdict);
  });
  release_fenced();
}

void Outbox::on_finished(Lane lane, pds::Load load) noexcept {
  if (lane == Lane::kSmall) {
    const BundlePool::Ptr bundle = packer_.pop_bundle();
    while (!bundle->watched.empty()) conclude(bundle->watched.pop(), Verdict::kOk);
  } else {
    const Verdict verdict = static_cast<const Send&>(load.cargo()).verdict;
    conclude(packer_.pop_bulk(), verdict);
  }
  release_fenced();
}

/// Among the sends that have been issued.
bool Outbox::holds_send(auto matches) const noexcept {
  return packer_.any_send(matches) ||
         std::any_of(deferred_.begin(), deferred_.end(), [&](const auto& entry) { return matches(*entry.second); });
}

bool Outbox::holds_answers() const noexcept {
  const auto has_answer = [](const Bundle& bundle) {
    for (Bytes rest = bundle.records(); !rest.empty();) {
      if (take_record(rest).envelope.is_answer()) return true;
    }
    return false;
  };
  return has_early_restarts() || packer_.any_bundle(has_answer) ||
         packer_.any_send([](const Send& send) { return send.envelope.is_answer(); });
}

bool Outbox::has_obligations(bool peer_waits) const noexcept {
  const auto owed = [&](const Send& send) { return send.user_kind ? send.regarded_as_sent : peer_waits; };
  const auto has_owed_record = [&](const Bundle& bundle) {
    return bundle.unwatched_sends > 0 ||
           (peer_waits && bundle.record_count > bundle.announcement_count + bundle.watched.size());
  };
  return packer_.any_bundle(has_owed_record) || holds_send(owed) || std::ranges::any_of(fenced_, owed);
}

void Outbox::let_go(const CookieFilter& matches) noexcept {
  const auto let_go_of_reply = [&](Receive& reply) {
    if (matches(reply.result.cookie)) reply.buffers = {};
  };
  const auto borrows_payload = [&](const Send& send) {
    return !send.copy && send.payload.size() > 0 && send.cookie && matches(*send.cookie);
  };
  const auto let_go_of_payload = [&](Send& send) {
    if (borrows_payload(send)) send.region.revoke();
  };
  packer_.for_each_send(let_go_of_payload);
  for (const auto& [sequence, send] : deferred_) let_go_of_payload(*send);
  for (const auto& [token, awaiting] : awaiting_) let_go_of_reply(*awaiting.receive);
  for (Send& send : fenced_) {
    if (send.reply) let_go_of_reply(*send.reply);
  }
  fenced_.remove_and_dispose_if(borrows_payload,
                                [&](Send* send) { end(*services_.sends.adopt(*send), Status::kCancelled); });
  release_fenced();
}

// NOLINTNEXTLINE(bugprone-exception-escape): an empty map allocates nothing.
void Outbox::fail_waits(Status status) noexcept {
  for (const auto& [sequence, send] : std::exchange(deferred_, {})) end(*send, status);
  early_restarts_.clear();
  for (auto each = awaiting_.begin(); each != awaiting_.end();) {
    if (packer_.is_on_its_way(each->second.request)) {
      ++each;
    } else {
      complete_awaiting(each->second, status);
      each = awaiting_.erase(each);
    }
  }
  release_fenced();
}

void Outbox::fail(Status status) noexcept {
  while (const BundlePool::Ptr bundle = packer_.pop_bundle()) {
    unpack(*bundle, [&](const Fragment& record, const SendPtr& send) {
      if (send) {
        end(*send, status);
      } else if (record.last && record.envelope.is_send()) {
        services_.sink->lost_send(parameters_.peer, record.envelope.kind == Kind::kTaggedSend, status);
      }
    });
  }
  while (const SendPtr send = packer_.pop_bulk()) end(*send, status);
  while (!fenced_.empty()) end(*fenced_.pop(), status);
  fail_waits(status);
}

void Outbox::submit(SendPtr send) {
  if (fenced_.empty() && may_issue(*send)) return issue(send);
  fenced_.push(std::move(send));
}

bool Outbox::may_issue(const Send& send) const noexcept {
  if (!send.fence) return long_reads_ == 0 || !parameters_.write_after_read_order || send.envelope.kind == Kind::kRead;
  return reads_ == 0 && !packer_.any_bundle([](const Bundle& bundle) { return bundle.unwatched_sends > 0; }) &&
         !holds_send([](const Send& other) { return other.user_kind.has_value(); });
}

void Outbox::issue(SendPtr& send) {
  Envelope& envelope = send->envelope;
  envelope.barrier = parameters_.ordered && !packer_.is_small(envelope) &&
                     (envelope.is_atomic() || (envelope.kind == Kind::kWrite && parameters_.after_write_order));
  if (!send->reply) return packer_.enqueue(send);
  // The packer keeps the send where it is.
  ReceivePtr& reply = send->reply;
  Awaiting& awaiting = send_and_await([&] { packer_.enqueue(send); });
  ++reads_;
  if (reads_live_memory(reply->result.length)) ++long_reads_;
  awaiting.receive = std::move(reply);
  awaiting.is_read = true;
}

void Outbox::release_fenced() noexcept {
  while (!fenced_.empty() && may_issue(fenced_.front())) {
    SendPtr send = fenced_.pop();
    if (!with_memory([&] { issue(send); })) end_for_memory(*send);
  }
}

void Outbox::conclude(SendPtr send, Verdict verdict) noexcept {
  const Sequence sequence = send->envelope.sequence;
  if (verdict != Verdict::kDeferred || !send->envelope.is_send()) {
    if (verdict != Verdict::kOk) complete_awaiting(token_of(sequence), status_of(verdict));
    return end(*send, status_of(verdict));
  }
  ++services_.counters.sends_deferred;
  if (const auto early = early_restarts_.find(sequence); early != early_restarts_.end()) {
    const Envelope request = early->second;
    early_restarts_.erase(early);
    return restart(std::move(send), request);
  }
  if (!with_memory([&] { deferred_[sequence] = std::move(send); })) end_for_memory(*send);
}

void Outbox::restart(SendPtr send, const Envelope& request) noexcept {
  if (request.length == 0) return end(*send, request.match_complete ? Status::kOk : Status::kPeerReset);
  // A reply that is too short fails its receive.
  if (send->region.revoked()) send->payload = {};
  send->envelope = Envelope::reply(request, std::min(request.length, send->payload.size()));
  send->answered = false;
  send->verdict = Verdict::kOk;
  send->next_offset = 0;
  if (!with_memory([&] { packer_.enqueue(send); })) end_for_memory(*send);
}

void Outbox::end_for_memory(Send& send) noexcept {
  end(send, Status::kNoMemory);
  services_.outboxes.on_out_of_memory(parameters_.peer);
}

void Outbox::end(Send& send, Status status) noexcept {
  if (send.served) {
    if (status == Status::kOk && !send.region.revoked()) services_.sink->accessed(*send.served);
  } else if (send.reply) {
    send.reply->complete(*services_.sink, status);
  } else if (send.cookie) {
    services_.sink->complete({.cookie = *send.cookie, .status = status, .peer = parameters_.peer});
  } else if (status != Status::kOk && (send.user_kind == Kind::kSend || send.user_kind == Kind::kTaggedSend)) {
    services_.sink->lost_send(parameters_.peer, send.user_kind == Kind::kTaggedSend, status);
  }
}

void Outbox::complete_awaiting(Token token, Status status) noexcept {
  const auto found = awaiting_.find(token);
  if (found == awaiting_.end()) return;
  complete_awaiting(found->second, status);
  awaiting_.erase(found);
}

void Outbox::complete_awaiting(const Awaiting& awaiting, Status status) noexcept {
  if (awaiting.is_read) {
    --reads_;
    if (reads_live_memory(awaiting.receive->result.length)) --long_reads_;
  }
  // A message has no key: its sender took the payload away.
  awaiting.receive->complete(*services_.sink,
                             !awaiting.is_read && status == Status::kBadKey ? Status::kPeerReset : status);
}

}  // namespace uet::ses
