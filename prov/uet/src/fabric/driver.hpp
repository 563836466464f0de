#pragma once

#include <poll.h>

#include <atomic>
#include <memory>
#include <mutex>

#include "core/config.hpp"
#include "fabric/poll_policy.hpp"
#include "fabric/shared_receives.hpp"
#include "net/datapath.hpp"
#include "stats/publisher.hpp"

namespace uet::core {
class Engine;
}

namespace uet::fabric {

class HelperThread;

/// Runs one endpoint's core on a datapath and the real clock. Every call is thread-safe.
class Driver final : public Receiver {
 public:
  /// Its sink is called with the driver's lock held, on the caller's thread or the helper's.
  class Client : public ses::CompletionSink {
   public:
    /// The helper thread has had its turn, and has let go of the lock: the driver may be called from here.
    virtual void after_help() noexcept {}
  };

  Driver(const core::Config& config, std::unique_ptr<net::Datapath> datapath, Client& client, HelperThread& helper,
         SharedReceives* shared = nullptr);
  /// Drops open operations without completions, delivers what the application regards as sent, and tells the peers.
  ~Driver() override;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  /// Lets the helper thread in. Packets may be waiting already, so the regions must be in place first.
  void start();

  /// False if the queue is full; nothing was done, and polling makes room.
  [[nodiscard]] bool send(const ses::SendRequest& request);
  [[nodiscard]] bool send(const ses::AccessRequest& request);

  void receive(const ses::ReceiveRequest& request) override;
  void peek(const ses::ReceiveRequest& request, ses::Peek action) override;
  [[nodiscard]] bool take_claimed(const ses::ReceiveRequest& request, bool discard) override;
  void cancel(ses::QueueIndex queue, void* context) override;
  void cancel_all(ses::QueueIndex queue);
  /// On return the memory of those sends and accesses is never touched again.
  void let_go(const ses::CookieFilter& matches);

  void report(const ses::Completion& completion) override;
  /// Cancels the shared receives that its messages are filling, and takes no more of them.
  void leave_shared_receives();

  /// Replaces any region with that key.
  void add_region(const ses::RegionDescription& region);
  /// On return its memory is never touched again, and no access to it is reported.
  void remove_region(std::uint64_t key) noexcept;

  /// Makes progress. A caller that `has_completions` to return already is spared a look at a socket just read.
  /// True if packets came.
  bool poll(bool has_completions);
  /// The caller is about to sleep, so the helper thread should take over now.
  void hand_over();

  core::Inspection inspect(core::InspectionLimits limits);
  /// Shows it to uet-stat until it has closed.
  void list(stats::Publisher& publisher, const std::string& interface, bool wants_summary);
  /// Holds off the client's sink while the result lives.
  [[nodiscard]] std::unique_lock<std::mutex> pause() { return std::unique_lock{mutex_}; }

  /// What the helper thread is to wait for before it calls `help` again.
  struct Wait {
    Time deadline;
    std::span<const int> fds;
    /// The application is making progress itself, and the deadline is only for seeing whether it still does.
    bool is_polled = false;
  };
  /// The most that it may be asked to wait for.
  std::span<const int> wait_fds() const noexcept { return datapath_->wait_fds(); }
  /// Makes progress if the application has stopped doing so. If it `is_going_round` its endpoints, it may take up to
  /// `longest_round` to come back to this one. It `is_quiet` if its descriptors were waited for, and none was readable.
  /// Only the helper thread calls it.
  Wait help(Time now, Duration longest_round, bool is_going_round, bool is_quiet) noexcept;
  /// Follows each `help`. A run of sends stands in for polls, but not for this.
  void after_help() noexcept { client_.after_help(); }
  bool just_polled(Time now) const noexcept;
  /// Whether that poll ended an absence.
  bool just_revisited(Time now) const noexcept;

 private:
  friend SharedReceives;
  class Call;

  template <class Request>
  bool post(const Request& request);
  void with_inbox(ses::QueueIndex queue, auto call);
  void request_payloads();
  bool helper_would_be_late(Time now) noexcept;
  void note_poll(Time now) noexcept;
  void note_read_up_to(Time time) noexcept;
  void progress(Time now) noexcept;
  bool read_packets(Time& now) noexcept;
  void flush(Time now) noexcept;
  Time resume_work() noexcept;
  void release_packets(Time now) noexcept;
  Time deadline() const noexcept;
  core::Inspection inspect(core::InspectionLimits limits, std::unique_lock<std::mutex> lock);
  void drain(std::unique_lock<std::mutex>& lock);

  SharedReceives* shared_;
  std::mutex own_mutex_;
  std::mutex& mutex_;
  Client& client_;
  std::unique_ptr<net::Datapath> datapath_;
  std::unique_ptr<core::Engine> engine_;
  HelperThread& helper_;
  std::size_t bytes_per_turn_;
  /// Made beforehand, so that a close without memory still delivers what was sent.
  std::vector<pollfd> drain_fds_;
  /// When the application last polled, which the helper reads without the lock.
  std::atomic<Time> last_poll_;
  std::atomic<Time> last_revisit_;
  /// The longest recent wait between polls.
  std::atomic<Duration> poll_interval_;
  Absences absences_;
  PollPolicy policy_;
  Time last_read_;
  /// No packet that is still to be read arrived before this.
  Time last_empty_;
  bool last_read_found_none_ = false;
  /// When to offer the device the packets that it had no room for.
  Time next_release_ = kNever;
  /// While the helper is in charge: when it will look again, unless a packet or we wake it.
  std::optional<Time> helper_alarm_;
  std::optional<stats::Listing> listing_;
};

}  // namespace uet::fabric
