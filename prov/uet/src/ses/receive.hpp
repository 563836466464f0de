#pragma once

#include "ses/buffers.hpp"
#include "ses/tag_queue.hpp"

namespace uet::ses {

inline bool tags_match(std::uint64_t a, std::uint64_t b, std::uint64_t ignore) noexcept {
  return ((a ^ b) & ~ignore) == 0;
}

/// What the messages in one multi-receive buffer share, so that its release is reported after all of them.
struct SharedBuffer {
  std::size_t min_free = 0;
  std::uint64_t used = 0;
  std::size_t filling = 0;
  bool spent = false;
  /// Set if it was not a message that used it up.
  std::optional<Completion> release;
};

/// User's memory that waits for bytes from a peer: a receive, a read, or the results of an atomic.
struct Receive : TaggedEntry {
  static constexpr std::size_t kAnySource = 0;

  explicit Receive(const ReceiveRequest& request) noexcept
      : ignore{request.ignore},
        from{request.from},
        buffers{request.buffers},
        result{.cookie = request.cookie, .buffer = buffers.first_byte(), .queue = request.queue} {
    tag = request.tag;
  }

  std::size_t source_key() const noexcept { return from ? from->hash() : kAnySource; }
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
    const bool last_of_buffer = shared && --shared->filling == 0 && shared->spent;
    result.releases_buffer = last_of_buffer && !shared->release;
    sink.complete(result);
    if (last_of_buffer && shared->release) sink.complete(*shared->release);
  }

  /// Ends a receive that a message has matched. The rest of the message goes nowhere.
  void interrupt(CompletionSink& sink) noexcept {
    complete(sink, Status::kCancelled);
    silent = true;
    buffers = {};
  }

  /// Ends a receive that is still posted.
  void withdraw(CompletionSink& sink, Status status) noexcept {
    if (!shared) return complete(sink, status);
    result.status = status;
    result.releases_buffer = result.only_releases = true;
    shared->spent = true;
    shared->release = result;
    if (shared->filling == 0) sink.complete(result);
  }

  std::uint64_t ignore;
  std::optional<net::Address> from;
  bool silent = false;  ///< It has completed already, and only soaks up its message.
  Buffers buffers;
  Completion result;
  std::shared_ptr<SharedBuffer> shared;
  boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> matched_hook;
};

using ReceivePtr = Pool<Receive>::Ptr;

}  // namespace uet::ses
