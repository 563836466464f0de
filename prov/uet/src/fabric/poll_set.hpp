#pragma once

#include <variant>
#include <vector>

#include "fabric/completion_queue.hpp"
#include "fabric/counter.hpp"

namespace uet::fabric {

/// Tells which of several queues and counters are worth reading.
class PollSet : public Object<PollSet, fid_poll> {
 public:
  PollSet(Domain& domain, const fi_poll_attr& attr);

  void add(fid_t object, std::uint64_t flags);
  int remove(fid_t object, std::uint64_t flags);
  int poll(void** contexts, int count);

 private:
  struct Member {
    fid_t object;
    EventSource* source;
    std::variant<Ref<CompletionQueue>, Ref<Counter>, Ref<EventQueue>> use;
    std::uint64_t mark = 0;
  };

  Ref<Domain> domain_;
  std::mutex mutex_;
  std::vector<Member> members_;
  /// Where the next poll starts, so that a busy member cannot hide the others from a short array.
  std::size_t next_ = 0;
};

}  // namespace uet::fabric
