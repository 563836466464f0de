#pragma once

#include "ses/buffers.hpp"
#include "ses/tag_queue.hpp"

namespace uet::ses {

inline bool tags_match(std::uint64_t a, std::uint64_t b, std::uint64_t ignore) noexcept {
  return ((a ^ b) & ~ignore) == 0;
}

/// A user's receive, from its posting to its completion.
struct Receive : TaggedEntry {
  explicit Receive(const ReceiveRequest& request) noexcept
      : ignore{request.ignore}, from{request.from}, buffers{request.buffers}, result{.cookie = request.cookie} {
    tag = request.tag;
    result.buffer = buffers.first_byte();
  }

  bool accepts(const net::Address& source, std::uint64_t message_tag) const noexcept {
    return tags_match(tag, message_tag, ignore) && (!from || *from == source);
  }

  /// Notes the message that it will hold.
  void match(const net::Address& source, std::uint64_t message_tag, std::uint64_t length) noexcept {
    result.peer = source;
    result.tag = message_tag;
    result.length = std::min(length, buffers.size());
    result.overflow = length - result.length;
  }

  void complete(CompletionSink& sink, Status status) noexcept {
    if (silent) return;
    result.status = status == Status::kOk && result.overflow > 0 ? Status::kTruncated : status;
    if (status != Status::kOk) result.length = result.overflow = 0;
    sink.complete(result);
  }

  std::uint64_t ignore;
  std::uint64_t order = 0;  ///< Among the posted receives.
  std::optional<net::Address> from;
  bool silent = false;  ///< It stands in for a discard, which has completed already.
  Buffers buffers;
  Completion result;
};

using ReceivePtr = Pool<Receive>::Ptr;

}  // namespace uet::ses
