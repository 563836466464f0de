#pragma once

#include "ses/services.hpp"
#include "util/hash.hpp"

namespace uet::ses {

/// Each has a PDC of its own, so that small messages never wait behind large ones.
enum class Lane : std::uint8_t { kSmall, kBulk };

/// The messages of one flow, from their posting until their receiver has them. It numbers them, cuts them into
/// packets, and keeps those that the receiver defers.
class Outbox {
 public:
  struct Parameters {
    net::Address peer;
    MessageId first;
    bool ordered;
    std::size_t packet_size;
  };

  Outbox(const Parameters& parameters, Services& services) noexcept;

  void post(const SendRequest& request);
  /// Asks the peer for the payload that it kept, to fill `receive`.
  void request_restart(const MessageId& message, ReceivePtr receive);
  /// The receive that a reply is for.
  ReceivePtr take_awaiting(Token token) noexcept;
  /// The peer asks for the payload of a deferred send.
  void on_restart(const Envelope& request);

  /// Bundles and large messages that are on their way.
  std::size_t depth() const noexcept { return bundles_.size() + bulk_.size(); }
  std::uint64_t unsent_bytes() const noexcept { return unsent_bytes_; }
  /// Whether it expects a message from the peer.
  bool awaits_peer() const noexcept { return !deferred_.empty() || !awaiting_.empty(); }
  /// Whether it holds something that the application, or the peer, counts on without waiting for it here.
  bool has_obligations() const noexcept;
  /// Every message before this one has been taken in by the receiver.
  Sequence oldest_sequence() const noexcept;
  std::uint32_t flow() const noexcept { return flow_; }

  bool has_unsent(Lane lane) const noexcept {
    return lane == Lane::kSmall ? unsent_bundle_ != nullptr : unsent_bulk_ != nullptr;
  }
  /// Whether only some of a message's packets have been cut.
  bool is_midway(Lane lane) const noexcept {
    return lane == Lane::kBulk && unsent_bulk_ != nullptr && unsent_bulk_->next_offset > 0;
  }
  /// Cuts the next packet.
  pds::Load take_unsent(Lane lane) noexcept;
  void on_response(Lane lane, pds::Cargo& cargo, const VerdictReader& verdicts);
  /// The lane's oldest packet is done with.
  void on_finished(Lane lane, const pds::Load& load);

  /// Ends what is at the peer's mercy: deferred sends, and receives whose requests it has taken in.
  void fail_waits(Status status) noexcept;
  /// Ends everything, which leaves a gap in the sequence: the outbox takes nothing afterwards.
  void fail(Status status) noexcept;

 private:
  struct Awaiting {
    ReceivePtr receive;
    Sequence request;
  };

  bool is_small(const Envelope& envelope) const noexcept {
    return kHeaderSize + envelope.payload_size() <= bundle_capacity_;
  }
  void enqueue(SendPtr send);
  Bundle& append(Envelope& envelope, const Buffers& payload);
  void announce_bulk();
  Bundle& append_record(const Envelope& envelope, bool whole, const Buffers& payload);
  void visit_records(Bundle& bundle, auto visit);

  void conclude(SendPtr send, Verdict verdict);
  void restart(SendPtr send, const Envelope& request);
  void end(Send& send, Status status) noexcept;
  void fail_awaiting(Sequence requested_before, Status status) noexcept;

  Services& services_;
  net::Address peer_;
  std::uint32_t flow_;
  bool ordered_;
  std::size_t bundle_capacity_;
  std::size_t max_payload_;
  Sequence next_sequence_;
  std::uint64_t unsent_bytes_ = 0;

  PooledQueue<Bundle, BundlePool> bundles_;
  Bundle* unsent_bundle_ = nullptr;
  PooledQueue<Send> bulk_;
  Send* unsent_bulk_ = nullptr;
  /// Large messages posted since the last small one.
  std::size_t unannounced_ = 0;

  HashMap<Sequence, SendPtr> deferred_;
  /// Requests that overtook the response that defers their message.
  HashMap<Sequence, Envelope> early_restarts_;
  HashMap<Token, Awaiting> awaiting_;
  std::uint32_t last_token_;
};

}  // namespace uet::ses
