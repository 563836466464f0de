#include "ses/intake.hpp"

#include <bit>

namespace uet::ses {

Intake::Intake(const Inbox::Limits& limits, std::size_t queues, std::shared_ptr<ReceiveQueue> shared,
               Services& services)
    : services_{services},
      counters_{services.counters},
      max_unexpected_{limits.unexpected_messages},
      accesses_{regions_, services},
      replies_{services.counters, services.outboxes} {
  while (inboxes_.size() < queues) {
    auto receives = shared ? std::exchange(shared, nullptr) : std::make_shared<ReceiveQueue>();
    inboxes_.push_back(std::make_unique<Inbox>(limits, std::move(receives), services));
  }
}

void Intake::close() noexcept {
  for (const auto& each : inboxes_) each->close();
}

void Intake::note_wrong_job(const net::Address& from) noexcept {
  // Ever more seldom, so that a stranger cannot fill the log.
  if (std::has_single_bit(++counters_.rx_wrong_job)) {
    services_.sink->warn(from, "is refused: its JobID, from FI_UET_JOB_ID or an auth_key, is not ours");
  }
}

bool Intake::expects(const net::Address& from, const Envelope& envelope) noexcept {
  if (services_.sink->is_full()) return false;
  if (!envelope.is_send() || envelope.queue >= inboxes_.size() || envelope.job != services_.job) return true;
  // What we wait for may be queued behind it. Its sender keeps this from going on for ever.
  const Outbox* outbox = services_.outboxes.find_outbox(from);
  return (outbox != nullptr && outbox->awaits_peer()) || inbox(envelope.queue).expects(from, envelope);
}

void Intake::begin(Incoming& incoming) {
  const Envelope& envelope = incoming.envelope;
  if (!admits(incoming.from, envelope)) {
    incoming.verdict = Verdict::kBadJobId;
    return;
  }
  if (envelope.queue >= inboxes_.size()) {
    incoming.verdict = Verdict::kBadIndex;
    return;
  }
  if (envelope.is_send()) {
    incoming.handler = &inbox(envelope.queue);
  } else if (envelope.is_answer()) {
    incoming.handler = &replies_;
  } else {
    incoming.handler = &accesses_;
  }
  incoming.handler->begin(incoming);
}

Verdict Intake::take(Incoming& incoming, const Fragment& fragment) {
  const auto fail_if = [&](bool condition) {
    if (condition && incoming.verdict == Verdict::kOk) incoming.verdict = Verdict::kInitiatorError;
  };
  if (fragment.first) {
    incoming.has_first = true;
    incoming.envelope.data = fragment.envelope.data;
  }
  // The sender looks for the verdict among the message's own packets.
  if (fragment.is_announcement()) return Verdict::kOk;

  fail_if(fragment.spoiled);
  if (incoming.verdict == Verdict::kOk) incoming.handler->place(incoming, fragment);
  incoming.received += fragment.payload.size();
  if (fragment.last) {
    incoming.has_last = true;
    incoming.expected = fragment.offset + fragment.payload.size();
  }
  if (has_ended(incoming) && incoming.handler != nullptr) {
    fail_if(incoming.received != incoming.envelope.payload_size());
    incoming.handler->finish(incoming);
  }
  return incoming.verdict == Verdict::kOk || std::exchange(incoming.told, true) ? Verdict::kOk : incoming.verdict;
}

}  // namespace uet::ses
