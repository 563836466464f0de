#pragma once

#include <list>
#include <utility>

#include "core/context.hpp"
#include "core/gather_policy.hpp"
#include "pds/initiator.hpp"
#include "pds/patience.hpp"
#include "pds/target.hpp"

namespace uet::core {

class Peer;
class RequestWriter;

/// A PDC of ours that has sent all it had, and waits for its close to be acknowledged.
struct ClosingPdc {
  PdcTable::Lease lease;
  pds::Farewell farewell;
};

/// All that we send to one peer: one sequence of messages, under one congestion window, over a PDC for each lane.
/// The PDCs come and go; the flow ends when it has none and holds nothing.
class OutFlow {
 public:
  OutFlow(Context& context, Peer& peer, const net::Address& address, std::list<ClosingPdc>& closing, Time now);

  /// For adding a message of at most `size` bytes. PDCs that have been idle too long close first, since the peer may
  /// have dropped them.
  ses::Outbox& outbox(std::uint64_t size, Time now);
  ses::Outbox& outbox() noexcept { return outbox_; }
  /// Whether the send just posted should leave now.
  bool wants_flush(bool more, SendRhythm& rhythm, Time now) noexcept;

  /// These four are false if the packet is not for this flow.
  bool on_ack(const wire::View<wire::AckCc>& ack, Duration waited, Time now);
  bool on_nack(const wire::View<wire::Nack>& nack, Time now);
  bool on_control(const pds::Link& link, const wire::View<wire::Control>& control, Time now) noexcept;
  bool on_clear_request(const pds::Link& link) noexcept;

  /// Keeps an ACK that came with a message until the next `advance`, so that a prompt reply can leave ahead of it.
  void keep_ack(const wire::View<wire::AckCc>& ack, Time arrival, Time now);
  /// Whether `advance` would only keep the books.
  bool has_nothing_to_send() const noexcept;

  /// Whether anything depends on the peer.
  bool waits() const noexcept { return !quiet() || outbox_.awaits_peer(); }
  bool has_sent(const wire::View<wire::ForwardHeader>& header) const noexcept;
  /// Unless `all`, only on the PDCs that would send nothing else.
  void send_keep_alives(bool all, Time now) noexcept;

  /// Runs the timers, then sends what the window allows, up to a budget. `ack_for` may have its ACK taken along.
  void advance(pds::Target* ack_for, Time now);
  Time deadline() const noexcept;
  /// Ends every operation with `status`, and closes the PDCs.
  void abort(ses::Status status, Time now);
  bool ended() const noexcept;
  cc::Snapshot snapshot() const noexcept { return congestion_.snapshot(); }
  const cc::PathSelector& paths() const noexcept { return congestion_.paths; }
  void inspect(PeerCounters& counters, Time now) const noexcept;

 private:
  struct Pdc {
    Pdc(PdcTable::Lease id, const net::Address& peer, wire::Psn start, pds::Mode mode, cc::Context& congestion,
        pds::Transmitter& out, pds::Tally& tally, Time now) noexcept
        : lease{std::move(id)}, initiator{{peer, lease.id()}, start, mode, congestion, out, tally, now} {}

    PdcTable::Lease lease;
    pds::Initiator initiator;
    Time last_used;
    /// The flow's oldest unfinished message when it opened. A target that is new to the flow starts there, or later.
    ses::Sequence first_sequence = 0;
    std::size_t bytes_since_ack_request = 0;
  };
  struct KeptAck {
    std::array<std::byte, wire::AckCc::kSize> bytes;
    Time arrival;
  };
  static constexpr Duration kMtuCheckAfterLoss = 1ms;
  static constexpr std::uint64_t kMessageSizeOfAnyRoute = 128;
  static constexpr std::array kLanes{ses::Lane::kSmall, ses::Lane::kBulk};

  std::optional<Pdc>& pdc(ses::Lane lane) noexcept { return pdcs_[std::to_underlying(lane)]; }
  const std::optional<Pdc>& pdc(ses::Lane lane) const noexcept { return pdcs_[std::to_underlying(lane)]; }
  std::optional<ses::Lane> lane_of(wire::PdcId local) const noexcept;
  pds::Mode mode() const noexcept {
    return context_.config.delivery == Delivery::kSinglePath ? pds::Mode::kRod : pds::Mode::kRud;
  }
  bool quiet() const noexcept { return outbox_.packer().depth() == 0; }

  void transmit(pds::Target* ack_for, Time now);
  bool has_gathered_enough(Time now) const noexcept;
  void open_pdcs(Time now);
  bool ends_turn(std::size_t sent, Time now) noexcept;
  bool can_send(ses::Lane lane, Time now) const noexcept;
  std::optional<ses::Lane> next_lane(Time now) const noexcept;
  bool has_work(ses::Lane lane) const noexcept;
  bool jumps_queue(ses::Lane lane) const noexcept;
  void queue_next(ses::Lane lane, Time now);
  void wait_for_credit(Time now);
  cc::CreditTotal demand() noexcept;
  std::size_t send_packet(ses::Lane lane, pds::Target* ack_for, Time now);
  std::size_t send_followers(const RequestWriter& leader, Time now);
  bool find_burst(ses::Lane lane, std::size_t size, Time now) noexcept;
  std::size_t bytes_per_path(ses::Lane lane, Time now) const noexcept;
  bool wants_ack(ses::Lane lane, Time now) const noexcept;
  void fit_to_route(Time now) noexcept;
  void follow_mtu(Time now);
  std::size_t size_without_demand() const noexcept;
  Bytes opening_trailer() noexcept;

  void take_kept_ack(Time now);
  void note_delivery(Time now) noexcept;
  bool leaves_gap(ses::Lane forgotten, Time last_heard) const noexcept;
  void on_forgotten(Time last_heard, Time now);
  void fail(ses::Status status, Time now);
  void close(std::optional<Pdc>& pdc, Time now);
  void close_idle(Time now);
  Time idle_deadline(const Pdc& pdc) const noexcept;
  Time silent_since() const noexcept;
  bool has_timed_out(Time now) noexcept;
  ses::Status cause_of_timeout() const noexcept;
  Time keep_alive_deadline() const noexcept;

  Context& context_;
  Peer& peer_;
  net::Address address_;
  std::list<ClosingPdc>& closing_;
  /// Looking up the route takes as long as a send, so a small first message leaves before that.
  std::size_t packet_size_ = kPacketSizeOfAnyRoute;
  bool knows_route_ = false;
  bool sprays_each_packet_;
  cc::Context congestion_;
  ses::Outbox outbox_;
  std::array<std::optional<Pdc>, kLanes.size()> pdcs_;
  std::array<std::byte, wire::Opening::kSize> opening_{};
  std::optional<KeptAck> kept_ack_;
  GatherPolicy gather_;
  std::size_t small_bytes_in_a_row_ = 0;
  Time last_finished_;
  Time last_keep_alive_;
  Time without_id_since_ = kNever;
  Time last_mtu_check_;
  /// While we have no credit: since when we have heard of none, and when to ask.
  Time starved_since_ = kNever;
  Time next_credit_request_;
  pds::Patience patience_{context_.config.peer_timeout};
  /// When to go on sending, or asking for credit, if no packet comes first.
  Time resume_ = kNever;
  bool turn_cut_short_ = false;
  /// More sends are expected, so what does not fill a burst waits for them.
  bool gathers_ = false;
  bool peer_leaving_ = false;
};

}  // namespace uet::core
