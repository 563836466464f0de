#include "test/sim/failing_allocations.hpp"

#include <cstdlib>
#include <new>

#include "sim/scope.hpp"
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

}  // namespace uet::test

// NOLINTBEGIN(cppcoreguidelines-no-malloc)
// Not inlined, or the compiler would see `free` meet what `new` made.
[[gnu::noinline]] void* operator new(std::size_t size) {
  uet::test::FailingAllocations* failures = uet::test::active_failures();
  const bool fails = failures != nullptr && uet::sim::Scope::in_core() && failures->fails_next();
  void* memory = fails ? nullptr : std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc{};
  return memory;
}
[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
// NOLINTEND(cppcoreguidelines-no-malloc)
