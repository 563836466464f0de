#pragma once

#include <cstdint>

#include "util/bytes.hpp"
#include "util/time.hpp"

namespace uet::core {

struct Config {
  /// Whether our sends match at their receivers in the order sent.
  bool ordered = true;
  /// Sends to one peer that may be on their way at once. Deferred ones do not count.
  std::size_t send_queue_size = 1024;
  /// Payload kept for messages that have no receive yet. Past it, payloads wait at their senders.
  std::size_t unexpected_bytes = 64 * kMiB;
  /// Messages that may be without a receive. Past it, their senders wait.
  std::size_t unexpected_messages = 4 * kMiB;
  /// Room for packets that arrive before their turn.
  std::size_t held_bytes = 32 * kMiB;
  /// The ceiling of each congestion window.
  std::size_t max_window = 2 * kMiB;
  /// A PDC closes after this long without work.
  Duration idle_timeout = 1s;
  /// A peer that we wait for fails after this much silence.
  Duration peer_timeout = 60s;
  /// A close gives up on undelivered sends after this long without progress.
  Duration linger = 10s;
};

}  // namespace uet::core
