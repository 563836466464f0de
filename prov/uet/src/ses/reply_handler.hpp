#pragma once

#include "ses/incoming.hpp"

namespace uet::ses {

/// Takes in what concerns our own operations: a peer's requests for deferred payloads, and its replies to ours.
class ReplyHandler final : public Handler {
 public:
  ReplyHandler(Counters& counters, Outboxes& outboxes) noexcept : counters_{counters}, outboxes_{outboxes} {}

  void begin(Incoming& incoming) override {
    if (incoming.envelope.kind != Kind::kRestart) return;
    Outbox* outbox = outboxes_.find_outbox(incoming.from);
    if (outbox == nullptr || !outbox->on_restart(incoming.envelope)) incoming.verdict = Verdict::kDropped;
  }

  /// The operation is looked up for each packet, since it may fail at any time.
  void place(Incoming& incoming, const Fragment& fragment) override {
    if (incoming.envelope.kind != Kind::kReply) return;
    Outbox* outbox = outboxes_.find_outbox(incoming.from);
    const Receive* receive = outbox != nullptr ? outbox->find_awaiting(incoming.envelope.token) : nullptr;
    if (receive == nullptr || receive->result.length != incoming.envelope.length) {
      incoming.verdict = Verdict::kDropped;
    } else {
      counters_.rx_placed_bytes += receive->buffers.write(fragment.offset, fragment.payload);
    }
  }

  void finish(Incoming& incoming) override { abandon(incoming, status_of(incoming.verdict)); }

  void abandon(Incoming& incoming, Status status) override {
    if (incoming.envelope.kind != Kind::kReply) return;
    if (Outbox* outbox = outboxes_.find_outbox(incoming.from)) outbox->end_awaiting(incoming.envelope.token, status);
  }

 private:
  Counters& counters_;
  Outboxes& outboxes_;
};

}  // namespace uet::ses
