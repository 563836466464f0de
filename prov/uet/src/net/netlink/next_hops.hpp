#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "net/netlink/routing.hpp"
#include "util/event_fd.hpp"

namespace uet::net {

/// The hops of the destinations in use on one interface. A thread of its own looks them up and follows changes, so
/// that senders never wait for netlink. Every call is thread-safe.
class NextHops {
 public:
  explicit NextHops(Routing routing);
  ~NextHops();
  NextHops(const NextHops&) = delete;
  NextHops& operator=(const NextHops&) = delete;

  /// Nothing if the kernel must send these packets, for now or for good. Its doing so resolves the neighbour.
  std::optional<Hop> find(const IpPair& pair) noexcept;
  /// What `find` gave holds until this changes.
  std::uint64_t generation() const noexcept { return generation_.load(std::memory_order_relaxed); }

  /// Gives the look-up of a new destination a moment to finish, so that its first packets go the way of the rest.
  std::optional<Hop> prepare(const IpPair& pair) noexcept;
  /// For a change of which the kernel sends no notice: a path MTU that it has learnt or forgotten.
  void look_up_again(const IpPair& pair) noexcept;

 private:
  struct Entry {
    bool looked_up = false;
    std::optional<Route> route;
    std::optional<Hop> hop;
    unsigned idle_ticks = 0;
  };

  void run() noexcept;
  void look_up(bool all);
  void publish(bool trusted) noexcept;
  void tick();

  /// Only the thread uses it.
  Routing routing_;
  EventFd wake_;
  std::mutex mutex_;
  std::condition_variable published_;
  HashMap<IpPair, Entry> entries_;
  std::atomic<std::uint64_t> generation_ = 1;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace uet::net
