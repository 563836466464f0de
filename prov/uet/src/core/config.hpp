#pragma once

#include <array>
#include <cstdint>

#include "cc/settings.hpp"
#include "tss/settings.hpp"
#include "wire/job_id.hpp"

namespace uet::core {

enum class Delivery : std::uint8_t {
  kSprayed,     ///< RUD.
  kSinglePath,  ///< ROD, with go-back-N.
  kDatagram,    ///< UUD: untagged sends of one packet, which may be lost.
};

struct Config {
  Delivery delivery = Delivery::kSprayed;
  /// Whether our operations begin at their peers in the order posted. Sends then match in that order, and atomics and
  /// anything else of one packet take effect in it.
  bool ordered = true;
  /// With `ordered`: a write of any size has landed before the next operation begins.
  bool after_write_order = false;
  /// With `ordered`: a read of any size is not changed by a later write or atomic.
  bool write_after_read_order = false;
  /// Receive queues, from 1 to 256.
  std::size_t queues = 1;
  /// Operations to one peer that may be on their way at once. Deferred ones do not count.
  std::size_t send_queue_size = 1024;
  /// Payload kept for messages that have no receive yet. Past it, payloads wait at their senders.
  std::size_t unexpected_bytes = 64 * kMiB;
  /// Messages that may be without a receive. Past it, their senders wait.
  std::size_t unexpected_messages = 4 * kMiB;
  /// Room for packets that arrive before their turn.
  std::size_t held_bytes = 32 * kMiB;
  std::uint16_t pdc_ids = UINT16_MAX;
  cc::Settings congestion;
  /// A PDC closes after this long without work.
  Duration idle_timeout = 1s;
  /// A peer that we wait for fails after this much silence.
  Duration peer_timeout = 60s;
  /// A close gives up on undelivered sends after this long without progress.
  Duration linger = 10s;
  /// Our requests carry it. Our receives admit no other, nor do regions that name none of their own.
  wire::JobId job{};
  tss::Settings security;
  /// What the tokens that challenge strangers are made from. Nobody else may know it.
  std::array<std::byte, 32> secret{};
};

}  // namespace uet::core
