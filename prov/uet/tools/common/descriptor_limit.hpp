#pragma once

#include <sys/resource.h>

#include "util/file_descriptor.hpp"

namespace uet {

/// Raises the soft limit to the hard one.
inline void allow_all_descriptors() {
  rlimit limit{};
  check_errno(::getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
  limit.rlim_cur = limit.rlim_max;
  check_errno(::setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

}  // namespace uet
