#pragma once

#include <poll.h>

#include <algorithm>
#include <span>

#include "util/time.hpp"

namespace uet {

/// Sleeps until one of `fds` is ready, a signal comes, or the deadline passes.
inline void wait_until(std::span<pollfd> fds, Time deadline) noexcept {
  const Duration left = std::max(deadline - std::chrono::steady_clock::now(), Duration{});
  const timespec timeout{.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()};
  ppoll(fds.data(), fds.size(), deadline == kNever ? nullptr : &timeout, nullptr);
}

}  // namespace uet
