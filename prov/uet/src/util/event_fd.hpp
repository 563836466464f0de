#pragma once

#include <sys/eventfd.h>

#include "util/file_descriptor.hpp"

namespace uet {

/// A descriptor that is readable from `signal` until `clear`.
class EventFd {
 public:
  int get() const noexcept { return fd_.get(); }
  void signal() const noexcept { eventfd_write(get(), 1); }
  void clear() const noexcept {
    eventfd_t ignored = 0;
    eventfd_read(get(), &ignored);
  }

 private:
  FileDescriptor fd_{check_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")};
};

}  // namespace uet
