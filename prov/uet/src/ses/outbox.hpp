#pragma once

#include "ses/packer.hpp"

namespace uet::ses {

/// The operations of one flow, from their posting to their end: behind a fence, on their way, deferred by the
/// receiver, or waiting for its reply.
class Outbox {
 public:
  struct Parameters {
    net::Address peer;
    MessageId first;
    bool ordered;
    bool after_write_order;
    bool write_after_read_order;
    std::size_t packet_size;
  };

  Outbox(const Parameters& parameters, Services& services);

  void post(const SendRequest& request);
  void post(const AccessRequest& request);
  /// Sends `request`, which asks the peer for a payload that it kept, to fill `receive`. The caller keeps that if this
  /// throws.
  void request_restart(Envelope request, ReceivePtr& receive);
  /// The peer asks for the payload of a deferred send. False if there is none.
  bool on_restart(const Envelope& request);
  /// Answers the peer's request with a copy of `bytes`.
  void reply(const Envelope& request, const Buffers& bytes);
  /// Whether a read of that length is answered from where the bytes lie, and not with a copy made at its turn.
  static bool reads_live_memory(std::uint64_t length) noexcept;
  /// Answers such a read, and reports `access` once the peer has the bytes.
  void reply_from(Region& region, const Envelope& read, const RemoteAccess& access);

  /// Where the reply with that token goes, if it is still wanted.
  Receive* find_awaiting(Token token) noexcept;
  void end_awaiting(Token token, Status status) noexcept;

  const Packer& packer() const noexcept { return packer_; }
  void set_packet_size(std::size_t size) noexcept { packer_.set_packet_size(size); }
  pds::Load take_unsent(Lane lane) noexcept { return packer_.take_unsent(lane); }
  std::size_t take_followers(pds::Load leader, std::size_t most) noexcept {
    return packer_.take_followers(leader, most);
  }
  void on_response(Lane lane, pds::Cargo& cargo, const VerdictReader& verdicts) noexcept;
  /// The lane's oldest packet, the last of its cargo, is done with.
  void on_finished(Lane lane, pds::Load load) noexcept;

  std::uint32_t flow() const noexcept { return parameters_.first.flow; }
  /// What counts against the limit of the send queue.
  std::size_t backlog() const noexcept { return std::max(packer_.depth(), reads_) + fenced_.size(); }
  std::size_t deferred() const noexcept { return deferred_.size(); }
  std::size_t fenced() const noexcept { return fenced_.size(); }
  std::size_t awaiting() const noexcept { return awaiting_.size(); }
  /// Whether the peer has asked for the payload of a send that is still on its way.
  bool has_early_restarts() const noexcept { return !early_restarts_.empty(); }
  /// Whether it holds or owes a reply or a restart, which the peer waits for.
  bool holds_answers() const noexcept;
  /// Whether it expects a message from the peer.
  bool awaits_peer() const noexcept { return !deferred_.empty() || !awaiting_.empty(); }
  /// Whether it holds something that the application regards as sent or, if `peer_waits`, that the peer asked for.
  bool has_obligations(bool peer_waits) const noexcept;

  /// Never again touches the memory of those operations. They run to their end without it, so that the others are
  /// not disturbed, and fail at the peer if that still needs their bytes.
  void let_go(const CookieFilter& matches) noexcept;
  /// Ends what is at the peer's mercy: deferred sends, and requests that it has taken in and not answered.
  void fail_waits(Status status) noexcept;
  /// Ends everything, which leaves a gap in the sequence: the outbox takes nothing afterwards.
  void fail(Status status) noexcept;

 private:
  struct Awaiting {
    ReceivePtr receive;
    Sequence request = 0;
    bool is_read = false;  ///< Rather than a restart, which is the peer's operation and not ours.
  };

  void submit(SendPtr send);
  bool may_issue(const Send& send) const noexcept;
  void issue(SendPtr& send);
  Awaiting& send_and_await(auto send_request);
  void release_fenced() noexcept;
  bool holds_send(auto matches) const noexcept;

  void conclude(SendPtr send, Verdict verdict) noexcept;
  void restart(SendPtr send, const Envelope& request) noexcept;
  void end_for_memory(Send& send) noexcept;
  void end(Send& send, Status status) noexcept;
  void complete_awaiting(Token token, Status status) noexcept;
  void complete_awaiting(const Awaiting& awaiting, Status status) noexcept;

  Parameters parameters_;
  Services& services_;
  Packer packer_;
  PooledQueue<Send> fenced_;
  HashMap<Sequence, SendPtr> deferred_;
  /// Requests that overtook the response that defers their message.
  HashMap<Sequence, Envelope> early_restarts_;
  HashMap<Token, Awaiting> awaiting_;
  std::size_t reads_ = 0;
  std::size_t long_reads_ = 0;
};

}  // namespace uet::ses
