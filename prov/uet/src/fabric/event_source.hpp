#pragma once

#include <cstdint>

namespace uet::fabric {

/// A queue or a counter, as wait sets and poll sets see it.
class EventSource {
 public:
  /// Makes progress, and tells whether there is something to read. `mark` is the caller's note of what it has seen.
  virtual bool has_news(std::uint64_t& mark) = 0;
  /// The caller is about to sleep.
  virtual void hand_over() {}

 protected:
  ~EventSource() = default;
};

}  // namespace uet::fabric
