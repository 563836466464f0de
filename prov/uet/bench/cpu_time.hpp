#pragma once

#include <ctime>

#include "util/file_descriptor.hpp"
#include "util/time.hpp"

namespace uet::bench {

inline Duration cpu_time(clockid_t clock) {
  timespec time{};
  check_errno(::clock_gettime(clock, &time), "clock_gettime");
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

}  // namespace uet::bench
