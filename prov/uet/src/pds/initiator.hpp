#pragma once

#include <boost/circular_buffer.hpp>
#include <optional>

#include "cc/context.hpp"
#include "pds/cargo.hpp"
#include "pds/farewell.hpp"
#include "pds/transmitter.hpp"

namespace uet::pds {

/// What a NACK means for the PDC.
enum class Fate : std::uint8_t {
  kLives,
  kForgotten,  ///< The target never knew it: that is another process than the one that opened it.
  kBroken,
};

/// The sending end of a PDC: it numbers packets, and tracks each until it has arrived and been answered.
class Initiator {
 public:
  Initiator(const Link& link, wire::Psn start, Mode mode, cc::Context& congestion, Transmitter& out, Tally& tally,
            Time now) noexcept;
  ~Initiator();
  Initiator(const Initiator&) = delete;
  Initiator& operator=(const Initiator&) = delete;

  const Link& link() const noexcept { return link_; }
  bool opening() const noexcept { return link_.remote == wire::PdcId::kNone; }
  bool empty() const noexcept { return slots_.empty(); }
  /// When the target last showed that it is alive, and is either taking our packets or asking us to wait.
  Time last_progress() const noexcept { return last_progress_; }
  /// Since when the oldest packet has been unfinished. There must be one.
  Time oldest_queued() const noexcept { return slots_.front().first_sent; }
  Time last_heard() const noexcept { return last_heard_; }
  Time established() const noexcept { return established_; }
  /// Whether a large packet has been stuck for longer than `time`, in which the target answered small ones.
  bool loses_large_packets(Duration time) const noexcept;
  /// Whether it may have sent a packet that begins so.
  bool has_sent(const wire::View<wire::ForwardHeader>& header) const noexcept;
  /// Whether its packets begin with a whole cargo, and none can have reached a new process at the peer's address.
  bool can_reopen(Time now) const noexcept;

  bool paused(Time now) const noexcept { return now < paused_until_; }
  std::size_t free_psns() const noexcept { return range_ - std::min(range_, slots_.size()); }
  bool takes_new() const noexcept { return slots_.size() < range_; }
  /// Gives `load` the next PSN, and queues it.
  void add(Load load, Time now);
  bool has_queued() const noexcept { return queued_ > 0; }
  std::size_t queued() const noexcept { return queued_; }
  bool has_in_flight() const noexcept { return !transmissions_.empty(); }
  /// The lowest PSN that waits to be sent, for the first time or again.
  Load next_queued() noexcept;
  /// A timeout's packet goes out whatever the window says.
  bool must_send() const noexcept { return must_send_ && has_queued(); }
  /// Whether that packet should leave from the listening port, to hear from a target that does not know this PDC.
  bool seeks_lost_target() const noexcept { return must_send() && silent_timeouts_ % 2 == 1; }
  /// Puts the next queued packet in flight, and returns its header. It `leads` a burst on a path just picked.
  wire::Builder<wire::CcRequest> send_queued(std::size_t size, net::Entropy entropy, bool leads, Time now);

  /// Puts the `count` followers of that packet, which was the newest, in flight on its path.
  void send_followers(std::size_t count, Time now);
  /// That packet asks for an ACK at once.
  void on_ack_requested() noexcept { ack_requested_ = true; }

  /// False if the ACK cannot belong to this PDC.
  [[nodiscard]] bool on_ack(const wire::View<wire::AckCc>& ack, Duration waited, Time now) noexcept;
  /// The cargo that a response for `psn` is news for, if any.
  Cargo* on_response(wire::Psn psn) noexcept;
  Fate on_nack(const wire::View<wire::Nack>& nack, Time now) noexcept;
  /// Takes the oldest packets of which nothing more will be heard, to the end of a cargo at most. Returns the newest.
  std::optional<Load> take_finished() noexcept;

  Time deadline() const noexcept;
  /// An ACK that came after `heard_until` may still be unread.
  void advance(Time heard_until, Time now) noexcept;
  /// Tells the target of responses that no request has cleared.
  void flush_clear() noexcept;
  void on_clear_request() noexcept { owes_clear_ = !opening(); }
  void send_keep_alive(Time now) noexcept;
  void request_credit(cc::CreditTotal total) noexcept;
  /// Credit has come. That is progress for a packet that has yet to leave, but not for one that never arrives.
  void on_credit(Time now) noexcept {
    if (empty() || slots_.front().sends == 0) last_progress_ = now;
  }
  Duration retransmit_timeout() const noexcept;

  /// Starts over under a new name, with every unfinished packet queued again.
  void reopen(wire::PdcId local, wire::Psn start, Time now) noexcept;
  Farewell close(Time now) const noexcept;

 private:
  /// Counts transmissions, so that they can be told apart and ordered.
  using Order = std::uint64_t;
  enum class State : std::uint8_t { kQueued, kInFlight, kArrived };
  struct Slot {
    Load load;
    Time first_sent;
    Time last_sent;
    Order order = 0;
    std::uint16_t size = 0;
    net::Entropy entropy{};
    std::uint8_t sends = 0;
    State state = State::kQueued;
    bool leads = false;
    bool seen_missing = false;
    bool sent_with_syn = false;
  };
  struct Transmission {
    Transmission operator+(std::uint32_t packets) const noexcept {
      return {psn + packets, followers - packets, order + packets};
    }

    wire::Psn psn;
    /// Those that left right behind it, with the next PSNs.
    std::uint32_t followers = 0;
    Order order = 0;
  };
  struct Probe {
    std::uint16_t opaque = 0;
    net::Entropy entropy{};
    bool is_budgeted = false;
    Order after = 0;
    Time sent;
  };
  struct Sack {
    wire::Psn base;
    std::uint64_t bitmap;
  };

  wire::Psn next_psn() const noexcept { return base_ + static_cast<std::int64_t>(slots_.size()); }
  Slot* find(wire::Psn psn) noexcept;
  Slot* find(const Transmission& transmission) noexcept;
  const Slot& oldest_in_flight() const noexcept { return slots_[transmissions_.front().psn - base_]; }
  void forget_settled_transmissions() noexcept;
  void visit_in_flight(auto visit) noexcept;

  std::optional<Duration> measure(const wire::View<wire::AckCc>& ack, Time arrival) noexcept;
  void mark_arrived_up_to(wire::Psn last, cc::Feedback& feedback, Time now) noexcept;
  void mark_arrived(Slot& slot, cc::Feedback& feedback, Time now) noexcept;
  void find_losses_by_entropy(const Sack& sack, Time now) noexcept;
  void find_old_losses_by_entropy(Time now) noexcept;
  void learn_from_needless_probe(std::uint16_t opaque, Time arrival) noexcept;
  void find_losses_by_probe(const Sack& sack, std::uint16_t opaque, Time now) noexcept;
  void declare_lost(wire::Psn psn, Tally::Counter cause, Time now) noexcept;
  void on_trim(const wire::View<wire::Nack>& nack, Time now) noexcept;
  void rewind(wire::Psn expected, bool resend_refused, Time now) noexcept;
  void requeue(wire::Psn psn) noexcept;
  void withdraw(Slot& slot) noexcept;

  Duration probe_timeout() const noexcept;
  Time overdue_since() const noexcept;
  Time probe_deadline() const noexcept;
  Time timeout_deadline() const noexcept;
  Time response_deadline() const noexcept;
  void on_timeout(Time heard_until, Time now) noexcept;
  void probe_overdue(Time heard_until, Time now) noexcept;
  void probe_silence(wire::Psn sack_base, net::Entropy entropy, Time now) noexcept;
  void send_probe(wire::Psn sack_base, net::Entropy entropy, Time now) noexcept;
  void request_response(Time now) noexcept;

  static constexpr std::size_t kDefaultRange = std::size_t{8} * wire::SelectiveAck::kRangeUnit;

  Link link_;
  Mode mode_;
  cc::Context& congestion_;
  Transmitter& out_;
  Tally& tally_;
  wire::Psn start_;
  std::size_t range_ = kDefaultRange;
  Time established_ = kNever;
  Time last_heard_;

  wire::Psn base_;  ///< The PSN of the first slot.
  wire::Psn cumulative_;
  boost::circular_buffer<Slot> slots_;
  std::size_t queued_ = 0;
  wire::Psn first_queued_;  ///< None is lower.
  bool must_send_ = false;
  bool ack_requested_ = false;  ///< By the last packet.
  /// How long the target has lately kept its ACKs. That is short while they ride with prompt replies.
  Duration ack_delay_ = kAckDelay;
  bool owes_clear_ = false;
  Time paused_until_;
  Time last_rewind_;
  wire::Psn rewound_to_;

  /// In the order sent. The first is in flight; the others may have been settled since.
  boost::circular_buffer<Transmission> transmissions_;
  Order last_order_ = 0;
  Order newest_arrived_ = 0;
  Time last_arrival_;
  Time last_progress_;

  std::array<Probe, 32> probes_{};
  std::uint16_t probe_count_ = 0;
  Time next_probe_;
  Time next_timeout_;
  Time next_response_request_;
  unsigned queries_ = 0;
  unsigned silent_timeouts_ = 0;
};

}  // namespace uet::pds
