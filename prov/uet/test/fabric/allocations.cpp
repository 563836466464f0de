#include "test/fabric/allocations.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "util/hash.hpp"

namespace uet::test {
namespace {

/// A stronger order would hide the provider's races from the thread sanitizer.
constexpr auto kUnordered = std::memory_order_relaxed;

struct {
  std::atomic<std::uint64_t> seed, one_in, in_a_row, after, attempts, failures;
} injection;

std::atomic<bool> is_metering;
std::atomic<std::int64_t> metered_bytes;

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

void meter(void* memory, std::int64_t sign) noexcept {
  if (is_metering.load(kUnordered)) {
    metered_bytes.fetch_add(sign * static_cast<std::int64_t>(malloc_usable_size(memory)), kUnordered);
  }
}

constexpr std::align_val_t kUsualAlignment{__STDCPP_DEFAULT_NEW_ALIGNMENT__};

void* try_to_allocate(std::size_t size, std::align_val_t alignment = kUsualAlignment) noexcept {
  void* memory = nullptr;
  if (next_allocation_fails() ||
      posix_memalign(&memory, static_cast<std::size_t>(std::max(alignment, kUsualAlignment)), size) != 0) {
    return nullptr;
  }
  meter(memory, 1);
  return memory;
}

void* allocate(std::size_t size, std::align_val_t alignment = kUsualAlignment) {
  void* memory = try_to_allocate(size, alignment);
  if (!memory) throw std::bad_alloc{};
  return memory;
}

/// Inlined, it would have the compiler see free paired with new.
[[gnu::noinline]] void deallocate(void* memory) noexcept {
  meter(memory, -1);
  std::free(memory);
}

}  // namespace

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

HeapMeter::HeapMeter() {
  metered_bytes = 0;
  is_metering = true;
}

HeapMeter::~HeapMeter() { is_metering = false; }

std::int64_t HeapMeter::growth() { return metered_bytes; }

}  // namespace uet::test

// A sanitizer brings each form of its own, so none can be left to call another.
// NOLINTBEGIN(readability-named-parameter)
void* operator new(std::size_t size) { return uet::test::allocate(size); }
void* operator new[](std::size_t size) { return uet::test::allocate(size); }
void* operator new(std::size_t size, std::align_val_t alignment) { return uet::test::allocate(size, alignment); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return uet::test::try_to_allocate(size); }
void* operator new[](std::size_t size, const std::nothrow_t&) noexcept { return uet::test::try_to_allocate(size); }
void operator delete(void* memory) noexcept { uet::test::deallocate(memory); }
void operator delete[](void* memory) noexcept { uet::test::deallocate(memory); }
void operator delete(void* memory, std::size_t) noexcept { uet::test::deallocate(memory); }
void operator delete[](void* memory, std::size_t) noexcept { uet::test::deallocate(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { uet::test::deallocate(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { uet::test::deallocate(memory); }
// NOLINTEND(readability-named-parameter)
