#pragma once

#include <rdma/fi_trigger.h>

#include <atomic>
#include <functional>
#include <list>
#include <map>

#include "fabric/helper_thread.hpp"
#include "fabric/receipts.hpp"

namespace uet::fabric {

class Endpoint;

/// An operation that waits for a counter.
struct Trigger {
  /// False if there is no room for it yet.
  std::function<bool()> start;
  /// Null for a change to a counter.
  const Endpoint* endpoint = nullptr;
  /// Null unless it came by FI_QUEUE_WORK.
  const fi_deferred_work* work = nullptr;
  ses::Cookie cookie;
  Receipts::Pending receipt;
  /// What it waits for, until it is due.
  Ref<Counter> counter;
};

/// The triggered operations of a domain. Counters move under a driver's lock, where nothing can be posted, so an
/// operation first becomes due and is started by the next call of `run`. Thread-safe.
class Triggers {
 public:
  explicit Triggers(HelperThread& helper);
  ~Triggers();
  Triggers(const Triggers&) = delete;
  Triggers& operator=(const Triggers&) = delete;

  Receipts& receipts() noexcept { return receipts_; }
  bool empty() const noexcept { return count_.load(std::memory_order_relaxed) == 0; }

  void add(Counter& counter, std::uint64_t threshold, Trigger trigger);
  /// Makes due what the counter has reached, lowest threshold first. Any lock may be held.
  void release(Counter& counter) noexcept;
  /// Starts what is due, in order. No driver's lock may be held.
  void run() noexcept {
    if (has_due_.load(std::memory_order_relaxed)) run_due();
  }
  /// Takes out those that match and have not started.
  std::list<Trigger> withdraw(const std::function<bool(const Trigger&)>& matches);
  /// On return, every operation whose effect could be seen has let go of its counters.
  void settle() noexcept;

 private:
  void run_due() noexcept;
  bool start_all() noexcept;
  void wake_helper_if_due() noexcept;

  HelperThread& helper_;
  Receipts receipts_;
  std::atomic<bool> has_due_ = false;
  std::atomic<std::size_t> count_ = 0;
  /// Held while operations start, and so comes before any driver's lock.
  std::mutex run_mutex_;
  /// Comes after every other lock.
  std::mutex mutex_;
  /// By counter and threshold. They are lists so that becoming due allocates nothing.
  std::map<std::pair<const Counter*, std::uint64_t>, std::list<Trigger>> waiting_;
  std::list<Trigger> due_;
};

}  // namespace uet::fabric
