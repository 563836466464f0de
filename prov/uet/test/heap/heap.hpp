// A program that links this replaces operator new, for the libraries that it loads too.
#pragma once

#include <cstdint>

namespace uet::test {

/// The program defines this. It is asked before each allocation, on any thread.
bool next_allocation_fails() noexcept;

/// Follows the heap of all threads while it lives.
class HeapMeter {
 public:
  HeapMeter();
  ~HeapMeter();
  HeapMeter(const HeapMeter&) = delete;
  HeapMeter& operator=(const HeapMeter&) = delete;

  /// Bytes allocated less those freed, since it was made.
  static std::int64_t growth();
};

}  // namespace uet::test
