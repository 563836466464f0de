#include "fabric/shared_receives.hpp"

#include "core/engine.hpp"
#include "fabric/driver.hpp"

namespace uet::fabric {

SharedReceives::SharedReceives() : queue_{std::make_shared<ses::ReceiveQueue>()} {}

/// Tries each driver's inbox until `done` holds for one. The lock is held.
bool SharedReceives::any_inbox(auto done) {
  return std::ranges::any_of(drivers_, [&](Driver* driver) {
    bool result = false;
    if (driver->engine_->receive(0, [&](ses::Inbox& inbox) { result = done(inbox); })) driver->request_payloads();
    return result;
  });
}

void SharedReceives::receive(const ses::ReceiveRequest& request) {
  const std::scoped_lock lock{mutex_};
  ses::ReceivePtr receive = queue_->make(request);
  any_inbox([&](ses::Inbox& inbox) {
    receive = inbox.offer(std::move(receive), request.tagged);
    return !receive;
  });
  if (receive) queue_->posted(request.tagged).push(std::move(receive));
}

void SharedReceives::peek(const ses::ReceiveRequest& request, ses::Peek action) {
  const std::scoped_lock lock{mutex_};
  if (any_inbox([&](ses::Inbox& inbox) { return inbox.try_peek(request, action); })) return;
  any_inbox([&](ses::Inbox& inbox) {
    inbox.peek(request, action);
    return true;
  });
}

bool SharedReceives::take_claimed(const ses::ReceiveRequest& request, bool discard) {
  const std::scoped_lock lock{mutex_};
  return any_inbox([&](ses::Inbox& inbox) { return inbox.take_claimed(request, discard); });
}

void SharedReceives::cancel(ses::QueueIndex /*queue*/, void* context) {
  const std::scoped_lock lock{mutex_};
  if (!drivers_.empty()) return queue_->cancel(context, drivers_.front()->client_);
  for (const bool tagged : {false, true}) {
    if (ses::Receive* found = queue_->posted(tagged).find(context)) queue_->posted(tagged).take(*found);
  }
}

void SharedReceives::report(const ses::Completion& completion) {
  const std::scoped_lock lock{mutex_};
  if (!drivers_.empty()) drivers_.front()->client_.complete(completion);
}

}  // namespace uet::fabric
