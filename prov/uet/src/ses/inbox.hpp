#pragma once

#include <map>

#include "ses/outbox.hpp"
#include "ses/posted_receives.hpp"

namespace uet::ses {

/// How the receiving side reaches the sending side.
class Outboxes {
 public:
  virtual ~Outboxes() = default;

  /// What is added to it will be sent.
  virtual Outbox& outbox(const net::Address& peer) = 0;
  virtual Outbox* find_outbox(const net::Address& peer) noexcept = 0;
};

struct Incoming;

/// A message that no receive has matched. There may be millions, so it is kept small.
struct Unexpected : TaggedEntry {
  enum class Payload : std::uint8_t { kHere, kAtSender, kLost };
  Unexpected() noexcept = default;

  std::uint64_t length = 0;
  std::uint64_t data = 0;
  Sequence sequence = 0;
  Storage staged;
  Incoming* incoming = nullptr;  ///< While packets of it are still to come.
  std::uint32_t flow = 0;
  net::Address from;
  Payload payload : 2 = Payload::kHere;
  bool has_data : 1 = false;
  bool tagged : 1 = false;
  bool claimed : 1 = false;
};

/// A message whose packets are arriving.
struct Incoming {
  Incoming(const net::Address& source, std::uint32_t source_flow, const Envelope& message) noexcept
      : from{source}, flow{source_flow}, envelope{message}, expected{message.payload_size()} {}

  net::Address from;
  std::uint32_t flow;
  Envelope envelope;
  std::uint64_t expected;
  std::uint64_t received = 0;
  std::uint64_t staged_end = 0;
  bool has_first = false;
  bool has_last = false;
  bool deferred = false;
  ReceivePtr receive;
  Unexpected* unexpected = nullptr;
};

/// An endpoint's receiving side: it matches messages with receives, and puts payloads in their places.
class Inbox {
 public:
  struct Limits {
    std::size_t unexpected_bytes;
    std::size_t unexpected_messages;
  };

  Inbox(const Limits& limits, Services& services, Outboxes& outboxes) noexcept;
  ~Inbox();
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;

  void receive(const ReceiveRequest& request);
  void peek(const ReceiveRequest& request, Peek action);
  [[nodiscard]] bool take_claimed(const ReceiveRequest& request, bool discarded);
  void cancel(const void* context) noexcept;
  /// Drops the posted receives, and discards every message from now on, so that no sender waits for us.
  void close();

  /// Whether it takes only the messages that it `expects`.
  bool full() const noexcept { return services_.counters.unexpected_messages >= limits_.unexpected_messages; }
  bool expects(const net::Address& from, const Envelope& envelope) noexcept;
  Pool<Incoming>& incoming_pool() noexcept { return incoming_pool_; }
  /// The message's turn has come. `incoming` must not move until it has ended.
  void begin(Incoming& incoming);
  Verdict place(Incoming& incoming, const Fragment& fragment);
  /// All its packets have been placed.
  void finish(Incoming& incoming);
  /// The rest will never come.
  void abandon(Incoming& incoming, Status status) noexcept;

 private:
  struct Queues {
    explicit Queues(Pool<Receive>& pool) noexcept : posted{pool} {}
    PostedReceives posted;
    TagQueue<Unexpected> unexpected;
  };

  Queues& queues(bool tagged) noexcept { return tagged ? tagged_ : untagged_; }
  Unexpected* find_unexpected(const ReceiveRequest& request) noexcept;
  void add_unexpected(Incoming& incoming);
  bool stage(Incoming& incoming);
  void deliver(Unexpected& message, ReceivePtr receive);
  void discard(Unexpected& message);
  void report(const Unexpected& message, const Cookie& cookie) const noexcept;
  void destroy(Unexpected& message) noexcept;

  Limits limits_;
  Services& services_;
  Outboxes& outboxes_;
  Pool<Unexpected> unexpected_pool_;
  Pool<Incoming> incoming_pool_;
  Queues untagged_;
  Queues tagged_;
  /// By the context that claimed them. One that is reused takes its messages in order.
  std::multimap<const void*, Unexpected*> claimed_;
  bool closed_ = false;
};

}  // namespace uet::ses
