// What waits in an outbox.
#pragma once

#include "pds/cargo.hpp"
#include "ses/receive.hpp"
#include "ses/regions.hpp"
#include "util/pool.hpp"

namespace uet::ses {

/// A message that takes packets of its own, or one that somebody waits for, or one that was deferred.
struct Send : pds::Cargo, QueueHook {
  Send(const Envelope& message, const Buffers& bytes) noexcept : envelope{message}, payload{bytes} {}

  /// Makes it independent of the memory that it was made from, and appends `more`.
  void copy_payload(const Buffers& more = {}) {
    const std::size_t size = payload.size() + more.size();
    copy = allocate_storage(size);
    const MutableBytes bytes{copy.get(), size};
    payload.read(bytes);
    more.read(bytes.last(more.size()));
    payload = Buffers{bytes};
  }

  Envelope envelope;
  Buffers payload;
  Storage copy;
  /// Set while the user waits for its completion.
  std::optional<Cookie> cookie;
  /// What it was first sent as, if it is the user's.
  std::optional<Kind> user_kind;
  /// It was injected, or has completed already. A close waits for it.
  bool regarded_as_sent = true;
  bool fence = false;
  Verdict verdict = Verdict::kOk;
  /// Where the reply goes, until the request is issued.
  ReceivePtr reply;
  /// Of the region that the payload is read from, if it is.
  RegionUse region;
  /// That read, which is reported only when its memory is no longer needed.
  std::unique_ptr<RemoteAccess> served;
  std::uint64_t next_offset = 0;
};

using SendPtr = Pool<Send>::Ptr;

/// Whole small messages that share a packet.
struct Bundle : pds::Cargo, QueueHook {
  explicit Bundle(Pool<Send>& pool) noexcept : watched{pool} {}

  Bytes records() const noexcept { return std::span{bytes}.first(size); }

  std::size_t size = 0;
  std::size_t record_count = 0;
  std::size_t announcement_count = 0;
  std::size_t unwatched_sends = 0;  ///< The user's, which have completed already.
  Sequence first_sequence = 0;
  Sequence last_sequence = 0;
  /// The records that need more than to be forgotten once they have arrived, in order.
  PooledQueue<Send> watched;
  std::array<std::byte, wire::kMaxPacketSize> bytes;
};

using BundlePool = Pool<Bundle, 256>;

}  // namespace uet::ses
