#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "fabric/driver.hpp"
#include "fabric/error.hpp"

namespace uet::fabric {

/// The drivers that reading one queue or counter must move along. Thread-safe; its lock comes before any driver's.
class ProgressSet {
 public:
  /// A driver stays for as long as any `user` has it in. Adding a pair again changes nothing.
  void add(Driver& driver, const void* user) {
    const std::scoped_lock lock{mutex_};
    auto member = std::ranges::find(members_, &driver, &Member::driver);
    if (member == members_.end()) return members_.push_back({&driver, {user}});
    if (!std::ranges::contains(member->users, user)) member->users.push_back(user);
  }

  /// On return from the last user's call, no thread is in the driver on this set's behalf.
  void remove(Driver& driver, const void* user) noexcept {
    const std::scoped_lock lock{mutex_};
    const auto member = std::ranges::find(members_, &driver, &Member::driver);
    if (member == members_.end()) return;
    std::erase(member->users, user);
    if (member->users.empty()) members_.erase(member);
  }

  /// Does nothing if another thread is at it already. A driver that lacks memory holds up neither the others nor the
  /// reading of what has completed. True if packets came.
  bool poll(bool has_completions) noexcept {
    const std::unique_lock lock{mutex_, std::try_to_lock};
    if (!lock) return false;
    bool heard = false;
    for (const Member& member : members_) guard<int>([&] { heard = member.driver->poll(has_completions) || heard; });
    return heard;
  }

  void hand_over() noexcept {
    const std::scoped_lock lock{mutex_};
    for (const Member& member : members_) guard<int>([&] { member.driver->hand_over(); });
  }

 private:
  struct Member {
    Driver* driver;
    std::vector<const void*> users;
  };

  std::mutex mutex_;
  std::vector<Member> members_;
};

}  // namespace uet::fabric
