#pragma once

#include "core/dispatcher.hpp"
#include "tss/guard.hpp"

namespace uet::core {

/// One endpoint's transport. It makes no system call and reads no clock: it takes operations, packets and the time,
/// and gives packets, completions and its next deadline. It is not thread-safe.
/// A call that throws std::bad_alloc has not accepted its operation.
class Engine : private ses::Outboxes {
 public:
  Engine(const Config& config, std::uint16_t listening_port, Random random, net::PacketSink& network,
         ses::CompletionSink& sink, std::shared_ptr<ses::ReceiveQueue> shared_receives = {});

  /// False if too much is on its way to that peer; nothing was done.
  [[nodiscard]] bool send(const ses::SendRequest& request, Time now);
  [[nodiscard]] bool send(const ses::AccessRequest& request, Time now);
  /// The memory of those sends and accesses is never touched again. They still complete, with any status.
  void let_go(const ses::CookieFilter& matches) noexcept;
  ses::Regions& regions() noexcept { return context_.intake.regions(); }
  /// Calls `post(ses::Inbox&)`, which posts or cancels receives. That seldom needs the time, so it is not asked for:
  /// true means that a deferred payload is wanted now, and that `request_payloads` should follow.
  [[nodiscard]] bool receive(ses::QueueIndex queue, auto post) {
    restarted_ = nullptr;
    post(context_.intake.inbox(queue));
    return restarted_ != nullptr;
  }
  void request_payloads(Time now);

  /// Whatever it has to send in return waits for `advance`.
  void on_packet(const net::Packet& packet, Time now) noexcept;
  /// Every packet that reached this host before `time` has been taken. A later ACK may be waiting, so nothing is probed
  /// for or sent again on a timer that ends after it.
  void on_read_up_to(Time time) noexcept { context_.read_up_to = time; }
  /// How full the buffer is that the next packets come from, from 0 to 1.
  void on_backlog(double share) noexcept { context_.backlog = share; }
  /// The application has asked for progress, which ends its burst of sends.
  void on_poll() noexcept { rhythm_.on_poll(); }
  /// A call of the application's has taken that long to send.
  void on_own_work(Duration length) noexcept { rhythm_.on_own_work(length); }
  /// Sends what is gathered or due, up to a limit for each peer.
  void advance(Time now) noexcept;
  /// Whether the packet just taken needs nothing sent at once, so that `advance` may follow the application's reply.
  bool can_wait(Time now) noexcept { return peers_.can_wait(now); }
  /// Whether a peer has met that limit, and waits for the next `advance`.
  bool has_more_to_send() const noexcept { return context_.turn_cut_short; }
  Time deadline() const noexcept { return std::min({peers_.deadline(), linger_deadline(), guard_.deadline()}); }

  /// Stops completions, delivers what the application regards as sent, and then tells the peers.
  void begin_close(Time now) noexcept;
  bool closed() const noexcept { return context_.leaving && peers_.empty() && !holds_datagrams(); }

  const Counters& counters() const noexcept { return context_.counters; }
  /// The same with all the levels, and those of the peers.
  Inspection inspect(InspectionLimits limits, Time now);
  /// Nothing unless we are sending to `peer`.
  std::optional<cc::Snapshot> congestion_towards(const net::Address& peer) noexcept;

 private:
  /// Stands in for the user's sink during a close.
  class WarningsOnly final : public ses::CompletionSink {
   public:
    explicit WarningsOnly(ses::CompletionSink& sink) noexcept : sink_{sink} {}
    void complete(const ses::Completion& /*completion*/) noexcept override {}
    void lost_send(const net::Address& /*peer*/, bool /*tagged*/, ses::Status /*status*/) noexcept override {}
    void accessed(const ses::RemoteAccess& /*access*/) noexcept override {}
    bool knows(const net::Address& peer) noexcept override { return sink_.knows(peer); }
    void warn(const net::Address& peer, std::string_view problem) noexcept override { sink_.warn(peer, problem); }

   private:
    ses::CompletionSink& sink_;
  };

  template <class Request>
  bool post(const Request& request, Time now);
  ses::Outbox& outbox(const net::Address& peer) override;
  ses::Outbox* find_outbox(const net::Address& peer) noexcept override;
  void on_out_of_memory(const net::Address& peer) noexcept override;

  /// Their senders have seen them complete, and nothing would send them again.
  bool holds_datagrams() const noexcept {
    return context_.config.delivery == Delivery::kDatagram && guard_.holds_packets();
  }
  bool draining() const noexcept { return context_.services.sink == &warnings_only_ && !context_.leaving; }
  Time linger_deadline() const noexcept {
    return draining() ? context_.last_delivery + context_.config.linger : kNever;
  }
  void leave_if_drained(Time now);

  Time now_;  ///< The last that we were told.
  WarningsOnly warnings_only_;
  tss::Guard guard_;
  Context context_;
  PeerTable peers_{context_};
  Dispatcher dispatcher_{context_, peers_};
  Peer* restarted_ = nullptr;  ///< The last peer whose outbox the inbox has added to.
  SendRhythm rhythm_;
};

}  // namespace uet::core
