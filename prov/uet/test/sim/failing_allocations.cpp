#include "test/sim/failing_allocations.hpp"

#include "sim/scope.hpp"
#include "test/heap/heap.hpp"
#include "util/hash.hpp"

namespace uet::test {
namespace {

FailingAllocations*& active_failures() noexcept {
  static FailingAllocations* active = nullptr;
  return active;
}

}  // namespace

FailingAllocations::FailingAllocations(std::uint64_t seed, std::uint64_t one_in) noexcept
    : state_{seed}, one_in_{one_in} {
  active_failures() = this;
}

FailingAllocations::~FailingAllocations() { active_failures() = nullptr; }

bool FailingAllocations::fails_next() noexcept {
  if (hash_words(++state_, 0) % one_in_ == 0) run_left_ = 1 + hash_words(state_, 1) % 4;
  if (run_left_ == 0) return false;
  --run_left_;
  return true;
}

bool next_allocation_fails() noexcept {
  FailingAllocations* failures = active_failures();
  return failures != nullptr && sim::Scope::in_core() && failures->fails_next();
}

}  // namespace uet::test
