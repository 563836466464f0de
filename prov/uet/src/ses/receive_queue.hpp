#pragma once

#include "ses/posted_receives.hpp"

namespace uet::ses {

/// The posted receives of one queue. Endpoints that share a lock may share them.
class ReceiveQueue {
 public:
  PostedReceives& posted(bool tagged) noexcept { return tagged ? tagged_ : untagged_; }

  ReceivePtr make(const ReceiveRequest& request) {
    ReceivePtr receive = pool_.make(request);
    if (request.min_free) receive->shared = std::make_shared<SharedBuffer>(SharedBuffer{.min_free = *request.min_free});
    return receive;
  }

  /// The next part of a multi-receive buffer. If the message would do better in a fresh buffer, this one is withdrawn
  /// and there is no part.
  ReceivePtr carve(Receive& whole, std::uint64_t length, CompletionSink& sink) {
    SharedBuffer& shared = *whole.shared;
    const std::uint64_t room = whole.buffers.size() - shared.used;
    if (length > room && shared.used > 0) {
      whole.withdraw(sink, Status::kOk);
      return {};
    }
    ReceivePtr part = pool_.make(ReceiveRequest{.cookie = whole.result.cookie, .queue = whole.result.queue});
    part->buffers = whole.buffers.slice(shared.used, length);
    part->result.buffer = whole.buffers.slice(shared.used, 1).first_byte();
    part->shared = whole.shared;
    shared.used += part->buffers.size();
    shared.spent = room - part->buffers.size() < std::max<std::size_t>(shared.min_free, 1);
    ++shared.filling;
    return part;
  }

  /// The receive, or the part of one, that a new message goes to.
  ReceivePtr take(bool tagged, const net::Address& source, std::uint64_t tag, std::uint64_t length,
                  CompletionSink& sink) {
    PostedReceives& receives = posted(tagged);
    while (Receive* found = receives.find(source, tag)) {
      if (!found->shared) return receives.take(*found);
      ReceivePtr part = carve(*found, length, sink);
      if (found->shared->spent) receives.take(*found);
      if (part) return part;
    }
    return {};
  }

  void cancel(const void* context, CompletionSink& sink) noexcept {
    for (PostedReceives* receives : {&tagged_, &untagged_}) {
      if (Receive* found = receives->find(context)) return receives->take(*found)->withdraw(sink, Status::kCancelled);
    }
  }

  void cancel_all(CompletionSink& sink) noexcept {
    for (PostedReceives* receives : {&tagged_, &untagged_}) {
      receives->take_all([&](Receive& receive) { receive.withdraw(sink, Status::kCancelled); });
    }
  }

 private:
  Pool<Receive> pool_;
  PostedReceives untagged_{pool_};
  PostedReceives tagged_{pool_};
};

}  // namespace uet::ses
