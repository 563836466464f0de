// What the transfer calls of all kinds share.
#pragma once

#include <limits>

#include "fabric/endpoint.hpp"

namespace uet::fabric {

/// Stops at the largest integer, which no limit allows.
inline std::uint64_t total_size(std::span<const iovec> buffers) noexcept {
  std::uint64_t total = 0;
  for (const iovec& buffer : buffers) {
    if (__builtin_add_overflow(total, buffer.iov_len, &total)) return std::numeric_limits<std::uint64_t>::max();
  }
  return total;
}

/// Keeps a copy of the request until the counter in `work`, or else in its fi_triggered_context, has reached its
/// threshold.
ssize_t postpone(Endpoint& endpoint, const ses::SendRequest& request, const fi_deferred_work* work);
ssize_t postpone(Endpoint& endpoint, const ses::AccessRequest& request, const fi_deferred_work* work);
ssize_t postpone(Endpoint& endpoint, const ses::ReceiveRequest& request, const fi_deferred_work* work);

/// Fills in the destination and what the flags say, and posts a request that moves `size` bytes.
[[gnu::always_inline]] inline ssize_t transmit(Endpoint& endpoint, auto& request, fi_addr_t to, std::uint64_t size,
                                               std::uint64_t flags, const fi_deferred_work* work) {
  Side& side = endpoint.transmit();
  if (!side.driver) return -FI_EOPBADSTATE;
  if (flags & side.refused_flags) return -FI_EBADFLAGS;
  const AddressVector& addresses = *side.addresses.load(std::memory_order_relaxed);
  const net::Address* peer = addresses.find(to);
  const std::uint64_t queue = addresses.context_in(to);
  if (!peer || queue > std::numeric_limits<ses::QueueIndex>::max()) return -FI_EINVAL;
  if (size > side.max_size || (flags & FI_INJECT && size > ses::kMaxInjectSize)) return -FI_EMSGSIZE;

  request.to = *peer;
  request.queue = static_cast<ses::QueueIndex>(queue);
  request.cookie.flags |= flags & FI_COMPLETION;
  request.cookie.owner = &side;
  request.inject = flags & FI_INJECT;
  request.more = flags & FI_MORE;
  request.fence = flags & FI_FENCE;
  if (flags & FI_TRIGGER) return postpone(endpoint, request, work);
  return side.send(request) ? 0 : -FI_EAGAIN;
}

}  // namespace uet::fabric
