#include "test/fabric/allocations.hpp"

#include <algorithm>
#include <atomic>

#include "test/heap/heap.hpp"
#include "util/hash.hpp"

namespace uet::test {
namespace {

/// A stronger order would hide the provider's races from the thread sanitizer.
constexpr auto kUnordered = std::memory_order_relaxed;

struct {
  std::atomic<std::uint64_t> seed, one_in, in_a_row, after, attempts, failures;
} injection;

}  // namespace

bool next_allocation_fails() noexcept {
  const std::uint64_t one_in = injection.one_in.load(kUnordered);
  if (one_in == 0 || !is_exposed) return false;
  const std::uint64_t attempt = injection.attempts.fetch_add(1, kUnordered);
  const std::uint64_t run = attempt / std::max<std::uint64_t>(injection.in_a_row.load(kUnordered), 1);
  if (attempt < injection.after.load(kUnordered) || hash_words(injection.seed.load(kUnordered), run) % one_in != 0) {
    return false;
  }
  injection.failures.fetch_add(1, kUnordered);
  return true;
}

constinit thread_local bool is_exposed = true;

AllocationFaults::AllocationFaults(const Plan& plan) {
  is_exposed = false;
  injection.seed = plan.seed;
  injection.in_a_row = plan.in_a_row;
  injection.after = plan.after;
  injection.attempts = injection.failures = 0;
  injection.one_in = plan.one_in;
}

AllocationFaults::~AllocationFaults() { injection.one_in = 0; }

std::uint64_t AllocationFaults::count() { return injection.failures; }

}  // namespace uet::test
