#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "fabric/driver.hpp"

namespace uet::fabric {

/// The drivers that reading one queue must move along. Thread-safe; its lock comes before any driver's.
class ProgressSet {
 public:
  /// Adding a member again changes nothing.
  void add(Driver& driver) {
    const std::scoped_lock lock{mutex_};
    if (std::ranges::find(drivers_, &driver) == drivers_.end()) drivers_.push_back(&driver);
  }

  /// On return, no thread is in the driver on this set's behalf.
  void remove(Driver& driver) noexcept {
    const std::scoped_lock lock{mutex_};
    std::erase(drivers_, &driver);
  }

  /// Does nothing if another thread is at it already.
  void poll(bool has_completions) {
    const std::unique_lock lock{mutex_, std::try_to_lock};
    if (!lock) return;
    for (Driver* driver : drivers_) driver->poll(has_completions);
  }

  void hand_over() {
    const std::scoped_lock lock{mutex_};
    for (Driver* driver : drivers_) driver->hand_over();
  }

 private:
  std::mutex mutex_;
  std::vector<Driver*> drivers_;
};

}  // namespace uet::fabric
