// What this process takes of the machine.
#pragma once

#include <dirent.h>
#include <malloc.h>
#include <sys/resource.h>

#include <fstream>

#include "test/system/claims.hpp"
#include "util/file_descriptor.hpp"

namespace uet::bench {

/// A figure of /proc/self/status that is given in KiB, such as "VmRSS:".
inline std::size_t memory_kib(std::string_view label) {
  std::ifstream status{"/proc/self/status"};
  std::string word;
  while (status >> word && word != label) {
  }
  std::size_t kib = 0;
  require(static_cast<bool>(status >> kib), "the kernel reports our memory");
  return kib;
}

/// What malloc has handed out and not got back. It knows nothing of a sanitizer's allocator.
inline std::size_t heap_bytes() noexcept {
  const auto heap = ::mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

inline std::size_t open_descriptors() {
  DIR* folder = ::opendir("/proc/self/fd");
  require(folder != nullptr, "the kernel lists our descriptors");
  std::size_t count = 0;
  while (const dirent* entry = ::readdir(folder)) count += entry->d_name[0] != '.' ? 1 : 0;
  ::closedir(folder);
  return count - 1;  // One was the folder's.
}

/// How often any of our threads has gone to sleep, which is how often one has woken.
inline std::size_t sleeps() {
  rusage usage{};
  check_errno(::getrusage(RUSAGE_SELF, &usage), "getrusage");
  return usage.ru_nvcsw;
}

}  // namespace uet::bench
