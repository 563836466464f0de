// How the programs of the system tests state what must hold.
#pragma once

#include <stdexcept>
#include <string>

#include "bench/endpoint.hpp"
#include "util/time.hpp"

namespace uet::bench {

/// The lab's hosts share this clock, so processes can compare their readings.
inline Time now() noexcept { return std::chrono::steady_clock::now(); }

inline void require(bool condition, const char* claim) {
  if (!condition) throw std::runtime_error{std::string{"expected that "} + claim};
}

/// Sleeps for up to `nap` between looks.
void await(Endpoint& endpoint, const char* claim, auto condition, std::chrono::milliseconds nap = {}) {
  // Only ends a test that would otherwise hang.
  const Time deadline = now() + 60s;
  while (!condition()) {
    require(now() < deadline, claim);
    endpoint.progress(nap);
  }
}

}  // namespace uet::bench
