#include "test/heap/heap.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace uet::test {
namespace {

std::atomic<bool> is_metering;
std::atomic<std::int64_t> metered_bytes;

/// A stronger order would hide the provider's races from the thread sanitizer.
void meter(void* memory, std::int64_t sign) noexcept {
  if (is_metering.load(std::memory_order_relaxed)) {
    metered_bytes.fetch_add(sign * static_cast<std::int64_t>(malloc_usable_size(memory)), std::memory_order_relaxed);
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
