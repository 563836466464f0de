#pragma once

#include <cstdint>

namespace uet::test {

/// While it lives, one in `one_in` of the allocations that a simulated core makes fails, and so do a few after it.
class FailingAllocations {
 public:
  FailingAllocations(std::uint64_t seed, std::uint64_t one_in) noexcept;
  ~FailingAllocations();
  FailingAllocations(const FailingAllocations&) = delete;
  FailingAllocations& operator=(const FailingAllocations&) = delete;

  bool fails_next() noexcept;

 private:
  std::uint64_t state_;
  std::uint64_t one_in_;
  std::uint64_t run_left_ = 0;
};

}  // namespace uet::test
