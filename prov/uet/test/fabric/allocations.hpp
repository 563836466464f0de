// Fails the provider's allocations.
#pragma once

#include <cstdint>
#include <utility>

namespace uet::test {

/// Whether the thread's allocations may fail. It starts out true, since the provider's own threads cannot be told.
extern constinit thread_local bool is_exposed;

/// Calls into the provider, which is where a thread of the test's may have its allocations fail.
auto exposed(auto call) {
  const bool was_exposed = std::exchange(is_exposed, true);
  const auto result = call();
  is_exposed = was_exposed;
  return result;
}

/// While one lives, exposed allocations fail.
class AllocationFaults {
 public:
  struct Plan {
    std::uint64_t seed = 0;
    std::uint64_t one_in = 1;
    std::uint64_t in_a_row = 1;
    /// Allocations that succeed before any fails.
    std::uint64_t after = 0;
  };

  explicit AllocationFaults(const Plan& plan);
  ~AllocationFaults();
  AllocationFaults(const AllocationFaults&) = delete;
  AllocationFaults& operator=(const AllocationFaults&) = delete;

  /// Since the last one was made.
  static std::uint64_t count();
};

}  // namespace uet::test
