#pragma once

#include <sys/mman.h>

#include "test/system/scenarios/scenario.hpp"

namespace uet::bench {

/// Anonymous memory, which reads as zeros and costs nothing until it is touched.
class Mapping {
 public:
  /// `sharing` is MAP_PRIVATE or MAP_SHARED.
  Mapping(std::size_t size, int sharing) {
    void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(start != MAP_FAILED, "memory can be mapped");
    bytes_ = {static_cast<std::byte*>(start), size};
  }
  ~Mapping() { ::munmap(bytes_.data(), bytes_.size()); }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  MutableBytes bytes() const noexcept { return bytes_; }

 private:
  MutableBytes bytes_;
};

}  // namespace uet::bench
