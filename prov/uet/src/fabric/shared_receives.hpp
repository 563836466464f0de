#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "fabric/receiver.hpp"

namespace uet::ses {
class ReceiveQueue;
}

namespace uet::fabric {

class Driver;

/// Receives that several drivers fill, which makes those share a lock. It outlives them. A completion goes to the
/// driver that got the message; that of a cancel or of an empty peek goes to the first driver, and is dropped if
/// there is none.
class SharedReceives final : public Receiver {
 public:
  SharedReceives();

  void receive(const ses::ReceiveRequest& request) override;
  void peek(const ses::ReceiveRequest& request, ses::Peek action) override;
  [[nodiscard]] bool take_claimed(const ses::ReceiveRequest& request, bool discard) override;
  void cancel(ses::QueueIndex queue, void* context) override;
  void report(const ses::Completion& completion) override;

 private:
  friend Driver;
  bool any_inbox(auto done);

  std::mutex mutex_;
  std::shared_ptr<ses::ReceiveQueue> queue_;
  std::vector<Driver*> drivers_;
};

}  // namespace uet::fabric
