#pragma once

#include <map>

#include "ses/incoming.hpp"
#include "ses/receive_queue.hpp"

namespace uet::ses {

/// A message that no receive has matched. There may be millions, so it is kept small.
struct Unexpected : TaggedEntry {
  enum class Payload : std::uint8_t { kHere, kAtSender, kLost };
  Unexpected() noexcept = default;
  std::size_t source_key() const noexcept { return from.hash(); }

  std::uint64_t data = 0;
  Sequence sequence = 0;
  Storage staged;
  Incoming* incoming = nullptr;  ///< While packets of it are still to come.
  std::uint32_t flow = 0;
  net::Address from;
  Payload payload : 2 = Payload::kHere;
  bool has_data : 1 = false;
  bool tagged : 1 = false;
  bool rendezvous : 1 = false;
  bool claimed : 1 = false;
  std::uint64_t length = 0;
};

/// One receive queue of an endpoint: it matches sends with receives, and keeps those that come first.
class Inbox final : public Handler {
 public:
  /// For all the inboxes of an endpoint together.
  struct Limits {
    std::size_t unexpected_bytes;
    std::size_t unexpected_messages;
  };

  Inbox(const Limits& limits, std::shared_ptr<ReceiveQueue> receives, Services& services) noexcept;
  ~Inbox() override;
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;

  void receive(const ReceiveRequest& request);
  /// Fills `receive` from the unexpected messages, and hands it back if it has room left.
  [[nodiscard]] ReceivePtr offer(ReceivePtr receive, bool tagged) noexcept;
  void peek(const ReceiveRequest& request, Peek action);
  /// False, with no completion, if there is no such message.
  [[nodiscard]] bool try_peek(const ReceiveRequest& request, Peek action);
  [[nodiscard]] bool take_claimed(const ReceiveRequest& request, bool discarded);
  void cancel(const void* context) noexcept { receives_->cancel(context, *services_.sink); }
  void cancel_posted() noexcept { receives_->cancel_all(*services_.sink); }
  /// Cancels the receives that messages are filling. Their buffers are not touched again.
  void cancel_matched() noexcept {
    matched_.clear_and_dispose([&](Receive* receive) { receive->interrupt(*services_.sink); });
  }
  /// Nobody will take the messages that have been claimed.
  void discard_claimed() noexcept;
  /// Refuses every message from now on, those that it holds included, so that no sender waits for us.
  void close() noexcept;

  std::size_t posted() const noexcept { return receives_->posted(true).size() + receives_->posted(false).size(); }
  /// Whether a posted receive would take it.
  bool expects(const net::Address& from, const Envelope& envelope) noexcept;
  void begin(Incoming& incoming) override;
  void place(Incoming& incoming, const Fragment& fragment) override;
  void finish(Incoming& incoming) override;
  void abandon(Incoming& incoming, Status status) noexcept override;

 private:
  TagQueue<Unexpected>& unexpected(bool tagged) noexcept { return tagged ? tagged_ : untagged_; }
  Unexpected* find_unexpected(bool tagged, const Receive& wanted) noexcept;
  void add_unexpected(Incoming& incoming);
  bool stage(Unexpected& message) const noexcept;
  void deliver(Unexpected& message, ReceivePtr receive) noexcept;
  void request_payload(const net::Address& from, const MessageId& message, bool rendezvous,
                       ReceivePtr receive) noexcept;
  void discard(Unexpected& message) noexcept;
  void report(const Unexpected& message, const ReceiveRequest& request) const noexcept;
  void destroy(Unexpected& message) noexcept;

  Limits limits_;
  std::shared_ptr<ReceiveQueue> receives_;
  Services& services_;
  Pool<Unexpected> pool_;
  TagQueue<Unexpected> untagged_;
  TagQueue<Unexpected> tagged_;
  /// By the context that claimed them. One that is reused takes its messages in order.
  std::multimap<const void*, Unexpected*> claimed_;
  boost::intrusive::list<
      Receive, boost::intrusive::member_hook<Receive, decltype(Receive::matched_hook), &Receive::matched_hook>,
      boost::intrusive::constant_time_size<false>>
      matched_;
  std::uint64_t arrivals_ = 0;
  bool closed_ = false;
};

}  // namespace uet::ses
