#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "core/config.hpp"
#include "net/datapath.hpp"
#include "ses/operation.hpp"

namespace uet::core {
class Engine;
}

namespace uet::fabric {

class HelperThread;

/// Runs one endpoint's core on a datapath and the real clock. Every call is thread-safe.
/// The sink is called with the driver's lock held, on the caller's thread or the helper's.
class Driver {
 public:
  Driver(const core::Config& config, std::unique_ptr<net::Datapath> datapath, ses::CompletionSink& sink,
         HelperThread& helper);
  /// Drops open operations without completions, delivers what the application regards as sent, and tells the peers.
  ~Driver();
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  /// False if the queue is full; nothing was done, and polling makes room.
  [[nodiscard]] bool send(const ses::SendRequest& request);
  void receive(const ses::ReceiveRequest& request);
  /// A claim is tied to the request's context.
  void peek(const ses::ReceiveRequest& request, ses::Peek action);
  /// Receives or discards the message claimed under the request's context. False if there is none.
  [[nodiscard]] bool take_claimed(const ses::ReceiveRequest& request, bool discard);
  /// Cancels a receive that no message has matched yet.
  void cancel(void* context);

  /// Makes progress. A caller that `has_completions` to return already is spared a look at a socket just read.
  void poll(bool has_completions);
  /// The caller is about to sleep, so the helper thread should take over now.
  void hand_over();

  Counters counters();

  /// What the helper thread is to wait for before it calls `help` again.
  struct Wait {
    Time deadline;
    int fd = -1;
  };
  /// Makes progress if the application has stopped doing so. Only the helper thread calls it.
  Wait help(Time now) noexcept;

 private:
  class Call;

  void progress(Time now);
  void read_packets(Time& now);
  void flush(Time now);
  void drain();

  std::mutex mutex_;
  std::unique_ptr<net::Datapath> datapath_;
  std::unique_ptr<core::Engine> engine_;
  HelperThread& helper_;
  /// When the application last polled, which the helper reads without the lock.
  std::atomic<Time> last_poll_{};
  Time last_send_;
  Time last_read_;
  bool last_read_found_none_ = false;
  /// While the helper is in charge: when it will look again, unless a packet or we wake it.
  std::optional<Time> helper_alarm_;
};

}  // namespace uet::fabric
