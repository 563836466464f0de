#pragma once

#include <sched.h>

#include <vector>

#include "util/file_descriptor.hpp"

namespace uet::bench {

inline std::vector<int> allowed_cpus() {
  cpu_set_t set;
  check_errno(sched_getaffinity(0, sizeof(set), &set), "sched_getaffinity");
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

inline void pin_to(int cpu) {
  cpu_set_t set{};
  CPU_SET(cpu, &set);
  check_errno(sched_setaffinity(0, sizeof(set), &set), "cannot run on the CPU given by --cpus");
}

}  // namespace uet::bench
