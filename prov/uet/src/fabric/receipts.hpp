#pragma once

#include <memory>
#include <mutex>

#include "fabric/object.hpp"
#include "ses/operation.hpp"
#include "util/hash.hpp"

namespace uet::fabric {

class Counter;
class Receiver;
class Side;

/// Owns the cookie of deferred work that names a completion counter, and keeps that counter open.
struct Receipt {
  Side* side;
  /// The driver or the shared receives where the operation waits, and with which it may be dropped.
  const Receiver* holder;
  Ref<Counter> counter;
};

/// The receipts of a domain. Thread-safe; its lock comes after any driver's.
class Receipts {
 public:
  struct Withdraw {
    void operator()(Receipt* receipt) const noexcept;
    Receipts* receipts;
  };
  /// To be released once the operation has started.
  using Pending = std::unique_ptr<Receipt, Withdraw>;

  Receipts();
  ~Receipts();
  Receipts(const Receipts&) = delete;
  Receipts& operator=(const Receipts&) = delete;

  Pending issue(Side& side, const Receiver& holder, Counter& counter);
  /// Counts the operation, and ends its receipt.
  void redeem(const Receipt& receipt, ses::Status status) noexcept;
  void forget(const Receiver* holder) noexcept;
  /// On return, every receipt whose count could be seen has let go of its counter.
  void settle() noexcept { const std::scoped_lock lock{mutex_}; }

 private:
  static std::uintptr_t key_of(const Receipt& receipt) noexcept { return reinterpret_cast<std::uintptr_t>(&receipt); }

  std::mutex mutex_;
  HashMap<std::uintptr_t, std::unique_ptr<Receipt>> receipts_;
};

}  // namespace uet::fabric
