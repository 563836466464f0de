#include "ses/outbox.hpp"

namespace uet::ses {
namespace {

/// Up to this size a copy is cheaper than making the sender wait for a round trip.
constexpr std::size_t kCopyLimit = 16 * kKiB;
/// Any packet may have to be sent as an opening one.
constexpr std::size_t kPdsOverhead = wire::Request::kSize + wire::Opening::kSize;

constexpr std::uint64_t divide_up(std::uint64_t a, std::uint64_t b) noexcept { return (a + b - 1) / b; }

template <class Queue>
auto* after(Queue& queue, typename Queue::value_type& element) noexcept {
  const auto next = std::next(queue.iterator_to(element));
  return next == queue.end() ? nullptr : &*next;
}

}  // namespace

Outbox::Outbox(const Parameters& parameters, Services& services) noexcept
    : services_{services},
      peer_{parameters.peer},
      flow_{parameters.first.flow},
      ordered_{parameters.ordered},
      bundle_capacity_{parameters.packet_size - kPdsOverhead - wire::BundleHeader::kSize},
      max_payload_{parameters.packet_size - kPdsOverhead - kHeaderSize},
      next_sequence_{parameters.first.sequence},
      bundles_{services.bundles},
      bulk_{services.sends},
      last_token_{static_cast<std::uint32_t>(hash_words(flow_, next_sequence_))} {}

void Outbox::post(const SendRequest& request) {
  const Buffers payload{request.buffers};
  Envelope envelope{.kind = request.tagged ? Kind::kTaggedSend : Kind::kSend,
                    .match_complete = request.completes == Completes::kWhenMatched,
                    .length = payload.size(),
                    .tag = request.tag,
                    .data = request.data};
  // While the peer defers, waiting for it is what keeps our copies from piling up.
  const bool completes_now = request.completes == Completes::kWhenReusable &&
                             (request.inject || (payload.size() <= kCopyLimit && deferred_.empty()));
  if (completes_now && is_small(envelope)) {
    append(envelope, payload);
  } else {
    SendPtr send = services_.sends.make(envelope, payload);
    send->user_kind = envelope.kind;
    if (completes_now || request.inject) send->copy_payload();
    if (!completes_now) send->cookie = request.cookie;
    enqueue(std::move(send));
  }
  if (completes_now) services_.sink->complete({.cookie = request.cookie, .peer = peer_});
}

void Outbox::request_restart(const MessageId& message, ReceivePtr receive) {
  const std::uint64_t wanted = receive->result.length;
  Token token = Token::kNone;
  while (wanted > 0 && (token == Token::kNone || awaiting_.contains(token))) token = Token{++last_token_};

  Envelope request = Envelope::restart(message, wanted, token);
  append(request, {});
  if (wanted == 0) return receive->complete(*services_.sink, Status::kOk);
  awaiting_.emplace(token, Awaiting{std::move(receive), request.sequence});
}

ReceivePtr Outbox::take_awaiting(Token token) noexcept {
  const auto found = awaiting_.find(token);
  if (found == awaiting_.end()) return {};
  ReceivePtr receive = std::move(found.value().receive);
  awaiting_.erase(found);
  return receive;
}

void Outbox::on_restart(const Envelope& request) {
  const MessageId message = request.restarted();
  if (message.flow == flow_) {
    if (const auto found = deferred_.find(message.sequence); found != deferred_.end()) {
      SendPtr send = std::move(found.value());
      deferred_.erase(found);
      return restart(std::move(send), request);
    }
    if (message.sequence >= oldest_sequence() && message.sequence < next_sequence_) {
      early_restarts_.emplace(message.sequence, request);
      return;
    }
  }
  Envelope refusal{.kind = Kind::kRefusal, .token = request.token};
  if (request.token != Token::kNone) append(refusal, {});
}

bool Outbox::has_obligations() const noexcept {
  const auto unwatched = [](const Send& send) { return !send.cookie; };
  const auto has_unwatched = [&](const Bundle& bundle) {
    return bundle.record_count > bundle.announcement_count + bundle.watched.size() ||
           std::any_of(bundle.watched.begin(), bundle.watched.end(), unwatched);
  };
  return std::any_of(bundles_.begin(), bundles_.end(), has_unwatched) ||
         std::any_of(bulk_.begin(), bulk_.end(), unwatched) ||
         std::any_of(deferred_.begin(), deferred_.end(), [&](const auto& entry) { return unwatched(*entry.second); });
}

Sequence Outbox::oldest_sequence() const noexcept {
  return std::min(bundles_.empty() ? next_sequence_ : bundles_.front().first_sequence,
                  bulk_.empty() ? next_sequence_ : bulk_.front().envelope.sequence);
}

pds::Load Outbox::take_unsent(Lane lane) noexcept {
  if (lane == Lane::kSmall) {
    Bundle& bundle = *std::exchange(unsent_bundle_, after(bundles_, *unsent_bundle_));
    unsent_bytes_ -= bundle.size;
    return {.cargo = &bundle, .length = static_cast<std::uint16_t>(bundle.size), .last = true};
  }

  Send& send = *unsent_bulk_;
  const std::uint64_t total = send.envelope.length;
  const std::uint64_t left = total - send.next_offset;
  // Even sizes let the last packet, and the next message, join the same burst.
  const std::uint64_t even = divide_up(total, divide_up(total, max_payload_));
  // A message that has been refused or deferred ends with an empty packet.
  const std::uint64_t length = send.answered ? 0 : std::min(left, even);
  const pds::Load load{&send, send.next_offset, static_cast<std::uint16_t>(length), send.answered || length == left};
  send.next_offset += length;
  unsent_bytes_ -= load.last ? left : length;
  if (load.last) unsent_bulk_ = after(bulk_, send);
  return load;
}

/// Calls `visit(record, send)` for each. `send` is the record's entry in `watched`, taken out, or else empty.
void Outbox::visit_records(Bundle& bundle, auto visit) {
  for (Bytes rest = bundle.records(); !rest.empty();) {
    Fragment record = *take_record(rest);
    record.envelope.sequence = widen(record.envelope.sequence, bundle.first_sequence);
    const bool watched =
        !bundle.watched.empty() && bundle.watched.front().envelope.sequence == record.envelope.sequence;
    visit(record, watched ? bundle.watched.pop() : SendPtr{});
  }
  bundle.record_count = bundle.announcement_count = bundle.size = 0;
}

void Outbox::on_response(Lane lane, pds::Cargo& cargo, const VerdictReader& verdicts) {
  if (lane == Lane::kBulk) {
    static_cast<Send&>(cargo).verdict = verdicts[0];
    return;
  }
  std::size_t index = 0;
  visit_records(static_cast<Bundle&>(cargo), [&](const Fragment& record, SendPtr send) {
    const Verdict verdict = verdicts[index++];
    if (!send && verdict != Verdict::kOk && record.last && record.envelope.is_send()) {
      send = services_.sends.make(record.envelope, Buffers{record.payload});
      send->user_kind = record.envelope.kind;
      send->copy_payload();
    }
    if (send) conclude(std::move(send), verdict);
  });
}

void Outbox::on_finished(Lane lane, const pds::Load& load) {
  if (lane == Lane::kSmall) {
    const BundlePool::Ptr bundle = bundles_.pop();
    while (!bundle->watched.empty()) conclude(bundle->watched.pop(), Verdict::kOk);
  } else if (load.last) {
    const Verdict verdict = bulk_.front().verdict;
    conclude(bulk_.pop(), verdict);
  }
}

void Outbox::fail_waits(Status status) noexcept {
  for (const auto& [sequence, send] : deferred_) end(*send, status);
  deferred_.clear();
  early_restarts_.clear();
  fail_awaiting(oldest_sequence(), status);
}

void Outbox::fail(Status status) noexcept {
  unsent_bundle_ = nullptr;
  unsent_bulk_ = nullptr;
  while (!bundles_.empty()) {
    visit_records(*bundles_.pop(), [&](const Fragment& record, const SendPtr& send) {
      if (send) {
        end(*send, status);
      } else if (record.last && record.envelope.is_send()) {
        services_.sink->lost_send(peer_, record.envelope.kind == Kind::kTaggedSend, status);
      }
    });
  }
  while (!bulk_.empty()) end(*bulk_.pop(), status);
  fail_waits(status);
}

void Outbox::enqueue(SendPtr send) {
  if (is_small(send->envelope)) {
    Bundle& bundle = append(send->envelope, send->payload);
    bundle.watched.push(std::move(send));
    return;
  }
  send->envelope.sequence = next_sequence_++;
  unsent_bytes_ += send->envelope.length;
  Send& queued = bulk_.push(std::move(send));
  if (unsent_bulk_ == nullptr) unsent_bulk_ = &queued;
  if (ordered_) ++unannounced_;
}

/// Gives a small message its number, and its place in a bundle.
Bundle& Outbox::append(Envelope& envelope, const Buffers& payload) {
  if (unannounced_ > 0) announce_bulk();
  envelope.sequence = next_sequence_;
  Bundle& bundle = append_record(envelope, true, payload);
  ++next_sequence_;
  return bundle;
}

/// Lets the receiver match earlier large messages, and so the small one that follows, before their packets come.
void Outbox::announce_bulk() {
  unannounced_ = std::min(unannounced_, bulk_.size());
  auto send = std::prev(bulk_.end(), static_cast<std::ptrdiff_t>(unannounced_));
  for (; unannounced_ > 0; --unannounced_, ++send) ++append_record(send->envelope, false, {}).announcement_count;
}

Bundle& Outbox::append_record(const Envelope& envelope, bool whole, const Buffers& payload) {
  const std::size_t payload_size = whole ? envelope.payload_size() : 0;
  const std::size_t size = kHeaderSize + payload_size;
  if (unsent_bundle_ == nullptr || bundles_.back().size + size > bundle_capacity_) {
    Bundle& fresh = bundles_.push(services_.bundles.make(services_.sends));
    fresh.first_sequence = envelope.sequence;
    if (unsent_bundle_ == nullptr) unsent_bundle_ = &fresh;
  }
  Bundle& bundle = bundles_.back();
  const MutableBytes room = std::span{bundle.bytes}.subspan(bundle.size, size);
  payload.read(write_header(envelope, {.last = whole}, room));
  bundle.size += size;
  ++bundle.record_count;
  unsent_bytes_ += size;
  return bundle;
}

void Outbox::conclude(SendPtr send, Verdict verdict) {
  if (verdict != Verdict::kDeferred || !send->envelope.is_send()) {
    return end(*send, verdict == Verdict::kOk ? Status::kOk : Status::kPeerReset);
  }
  ++services_.counters.sends_deferred;
  const Sequence sequence = send->envelope.sequence;
  if (const auto early = early_restarts_.find(sequence); early != early_restarts_.end()) {
    const Envelope request = early->second;
    early_restarts_.erase(early);
    return restart(std::move(send), request);
  }
  deferred_.emplace(sequence, std::move(send));
}

void Outbox::restart(SendPtr send, const Envelope& request) {
  if (request.token == Token::kNone) return end(*send, Status::kOk);
  send->envelope = {
      .kind = Kind::kReply, .token = request.token, .length = std::min(request.length, send->payload.size())};
  send->answered = false;
  send->verdict = Verdict::kOk;
  send->next_offset = 0;
  enqueue(std::move(send));
}

void Outbox::end(Send& send, Status status) noexcept {
  if (send.cookie) {
    services_.sink->complete({.cookie = *send.cookie, .status = status, .peer = peer_});
  } else if (status != Status::kOk && send.user_kind) {
    services_.sink->lost_send(peer_, send.user_kind == Kind::kTaggedSend, status);
  }
}

void Outbox::fail_awaiting(Sequence requested_before, Status status) noexcept {
  for (auto it = awaiting_.begin(); it != awaiting_.end();) {
    if (it->second.request < requested_before) {
      it->second.receive->complete(*services_.sink, status);
      it = awaiting_.erase(it);
    } else {
      ++it;
    }
  }
}

}  // namespace uet::ses
