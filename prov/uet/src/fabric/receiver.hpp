#pragma once

#include "ses/operation.hpp"

namespace uet::fabric {

/// Where receives are posted. Every call is thread-safe.
class Receiver {
 public:
  virtual ~Receiver() = default;

  virtual void receive(const ses::ReceiveRequest& request) = 0;
  /// A claim is tied to the request's context.
  virtual void peek(const ses::ReceiveRequest& request, ses::Peek action) = 0;
  /// Receives or discards the message claimed under the request's context. False if there is none.
  [[nodiscard]] virtual bool take_claimed(const ses::ReceiveRequest& request, bool discard) = 0;
  /// Cancels a receive that no message has matched yet.
  virtual void cancel(ses::QueueIndex queue, void* context) = 0;
  /// Reports the end of a receive that was never posted.
  virtual void report(const ses::Completion& completion) = 0;
};

}  // namespace uet::fabric
