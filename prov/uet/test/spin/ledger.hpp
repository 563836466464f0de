// The operations that a station has open, and what must be true when they end.
#pragma once

#include "test/spin/message.hpp"
#include "test/spin/world.hpp"

namespace uet::test::spin {

/// A region that one operation has to itself. Thread-safe.
class Target {
 public:
  Target(std::shared_ptr<Host> host, std::uint64_t key, Buffer before, Buffer after, bool idempotent);

  /// Frees the memory at the first call. True if it held `after` by then.
  bool close();

 private:
  std::shared_ptr<Host> host_;
  Buffer after_;
  std::mutex mutex_;
  std::optional<Loan> memory_;
  Owned<fid_mr> region_;
  bool was_as_expected_ = false;
};

/// Its address is its context.
struct Operation : fi_triggered_context {
  enum class Kind : std::uint8_t { kSend, kWrite, kRead, kAtomic, kReceive, kMultiReceive, kPeek, kClaim };

  Operation(Kind what, Buffer bytes) : fi_triggered_context{}, kind{what}, buffer{std::move(bytes)} {}

  /// FI_TRANSMIT or FI_RECV.
  std::uint64_t direction() const { return kind < Kind::kReceive ? FI_TRANSMIT : FI_RECV; }

  Kind kind;
  Loan buffer;
  std::shared_ptr<Target> target;
  /// What the buffer must hold after a success, for the accesses that fetch.
  Buffer fetched;
};

/// Thread-safe, but entries must be given to it in their order.
class Ledger {
 public:
  explicit Ledger(World& world) : world_{world} {}

  /// Enters the operation if `call(operation)` accepts it. Another thread may end it before that returns.
  bool post(std::unique_ptr<Operation> operation, const std::function<ssize_t(Operation&)>& call);
  /// Throws if the entry is wrong. Frees the operation that it ends, unless that has claimed a message: then it is
  /// returned, to be posted again.
  std::unique_ptr<Operation> account_for(const Entry& entry);
  /// Frees the operations of a context that has closed.
  void drop(std::uint64_t direction);

  std::vector<void*> contexts(std::uint64_t direction);
  std::string describe();

 private:
  Operation& find(void* context);
  std::unique_ptr<Operation> take(void* context);
  void check_message(const Entry& entry, const Operation& receive);
  void check_delivered_once(MessageName name);

  World& world_;
  std::mutex mutex_;
  std::map<void*, std::unique_ptr<Operation>> open_;
};

/// Whether a transfer call has taken its operation. Throws if it gives an error other than a lack of room or memory.
bool is_accepted(ssize_t result);

}  // namespace uet::test::spin
