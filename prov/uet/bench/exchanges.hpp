#pragma once

#include <cstdint>

#include "bench/endpoint.hpp"

namespace uet::bench {

struct Load {
  std::size_t message_size = 0;
  std::uint64_t messages = 0;
  /// Messages of a stream that may be under way at once.
  std::size_t window = 0;
};

/// The two halves of a traffic pattern. The leader's half returns only when every message has arrived.
struct Exchange {
  void (*lead)(Endpoint&, const Load&);
  void (*follow)(Endpoint&, const Load&);
};

/// Each message is answered by one of the same size.
extern const Exchange kPingPong;
/// Messages flow one way into posted receives, and an empty message returns credit for each half window.
extern const Exchange kStream;

/// What an endpoint needs for either exchange.
constexpr std::size_t memory_for(std::size_t message_size) noexcept { return 2 * message_size + 1; }

}  // namespace uet::bench
