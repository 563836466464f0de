#pragma once

#include <vector>

#include "ses/access_handler.hpp"
#include "ses/inbox.hpp"
#include "ses/reply_handler.hpp"

namespace uet::ses {

/// An endpoint's receiving side: it leads each message, packet by packet, through the handler for its kind.
class Intake {
 public:
  /// Queue 0 takes its receives from `shared`, if that is set.
  Intake(const Inbox::Limits& limits, std::size_t queues, std::shared_ptr<ReceiveQueue> shared, Services& services);

  Inbox& inbox(QueueIndex queue) noexcept { return *inboxes_[queue]; }
  Regions& regions() noexcept { return regions_; }
  void close() noexcept;
  std::size_t posted_receives() const noexcept {
    std::size_t count = 0;
    for (const auto& inbox : inboxes_) count += inbox->posted();
    return count;
  }

  /// Whether the buffer that the message is for admits its job. If not, that is counted and logged.
  bool admits(const net::Address& from, const Envelope& envelope) noexcept {
    const JobId admitted = envelope.is_access() ? regions_.job_of(envelope.tag).value_or(services_.job) : services_.job;
    if (envelope.job != admitted) [[unlikely]]
      note_wrong_job(from);
    return envelope.job == admitted;
  }

  /// Whether it takes only the messages that it `expects`.
  bool full() const noexcept { return counters_.unexpected_messages >= max_unexpected_ || services_.sink->is_full(); }
  bool expects(const net::Address& from, const Envelope& envelope) noexcept;

  Pool<Incoming>& pool() noexcept { return pool_; }
  /// The message's turn has come. It must not move until it has ended.
  void begin(Incoming& incoming);
  /// Returns what the sender has to be told with this packet.
  static Verdict take(Incoming& incoming, const Fragment& fragment);
  static bool has_ended(const Incoming& incoming) noexcept {
    return incoming.has_last && incoming.received >= incoming.expected;
  }
  static void abandon(Incoming& incoming, Status status) {
    if (incoming.handler != nullptr) incoming.handler->abandon(incoming, status);
  }

 private:
  void note_wrong_job(const net::Address& from) noexcept;

  Services& services_;
  Counters& counters_;
  std::size_t max_unexpected_;
  std::vector<std::unique_ptr<Inbox>> inboxes_;
  Regions regions_;
  AccessHandler accesses_;
  ReplyHandler replies_;
  Pool<Incoming> pool_;
};

}  // namespace uet::ses
