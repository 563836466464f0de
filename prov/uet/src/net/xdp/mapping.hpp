#pragma once

#include <sys/mman.h>

#include "util/bytes.hpp"
#include "util/file_descriptor.hpp"

namespace uet::net::xdp {

/// Memory that is shared with the kernel. A forked child gets none of it, or its writes could move our pages.
class Mapping {
 public:
  /// Anonymous unless there is an `fd`. Throws std::system_error.
  explicit Mapping(std::size_t size, int fd = -1) : size_{size} {
    start_ = mmap(nullptr, size, PROT_READ | PROT_WRITE, fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
    check_errno(start_ == MAP_FAILED ? -1 : 0, "mmap");
    madvise(start_, size, MADV_DONTFORK);
    madvise(start_, size, MADV_HUGEPAGE);
  }
  ~Mapping() { munmap(start_, size_); }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  MutableBytes bytes() const noexcept { return {static_cast<std::byte*>(start_), size_}; }

 private:
  void* start_;
  std::size_t size_;
};

}  // namespace uet::net::xdp
