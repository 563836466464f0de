#pragma once

#include <vector>

#include "fabric/fabric.hpp"
#include "fabric/wait_object.hpp"

namespace uet::fabric {

/// One wait object for the queues and counters that were opened on it.
class WaitSet : public Object<WaitSet, fid_wait> {
 public:
  WaitSet(Fabric& fabric, const fi_wait_attr& attr);

  void add(EventSource& source);
  void remove(EventSource& source) noexcept;
  /// A member has changed. Its lock may be held.
  void notify() noexcept;

  int control(int command, void* argument) const { return wait_.control(command, argument); }
  int try_wait();
  int wait(int timeout);

 private:
  struct Member {
    EventSource* source;
    std::uint64_t mark;
  };

  /// Hands the members over to the helper thread if none has news.
  bool is_quiet();

  Ref<Fabric> fabric_;
  /// Held while members make progress, and so comes before every other lock.
  std::mutex members_mutex_;
  std::vector<Member> members_;

  std::mutex mutex_;
  std::atomic<std::uint64_t> changes_ = 0;
  WaitObject wait_;
};

}  // namespace uet::fabric
