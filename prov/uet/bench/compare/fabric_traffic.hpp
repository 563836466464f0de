#pragma once

#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include "bench/compare/fabric_station.hpp"

namespace uet::bench::compare {

/// The place of an operation in a run.
struct Cursor {
  std::uint64_t number = 0;
  std::size_t slot = 0;
  std::size_t peer = 0;
};

/// What the provider knows the operations by. It must outlive the endpoints, since a failed run leaves some pending.
struct Operations {
  std::vector<Operation> started;
  std::vector<Operation> receives;
  std::array<Operation, 2> credits;
  std::array<Operation, 2> marks;
  Operation signal;
  std::vector<Operation> decoys;
};

/// The single operations of one run, of whichever kind the cell has, and the checks of their data.
class Traffic {
 public:
  Traffic(Station& station, Operations& operations, const Workload& workload, const Run& run);

  Station& station() const noexcept { return station_; }
  Operations& operations() const noexcept { return operations_; }
  const Workload& workload() const noexcept { return workload_; }
  std::uint64_t count() const noexcept { return run_.operations; }
  std::size_t slots() const noexcept { return slots_; }

  Cursor first() const noexcept { return {.peer = run_.first_peer}; }
  void advance(Cursor& cursor) const noexcept {
    ++cursor.number;
    if (++cursor.slot == slots_) cursor.slot = 0;
    if (++cursor.peer == routes_.size()) cursor.peer = 0;
  }
  const Route& route(const Cursor& cursor) const noexcept { return routes_[cursor.peer]; }
  /// Carries the credits and the marks.
  const Route& signal_route() const noexcept { return routes_[run_.first_peer]; }

  /// False if the provider has no room. The slot must be free. What is small enough is injected.
  bool try_start(const Cursor& cursor) {
    Operation& operation = operations_.started[cursor.slot];
    const std::size_t size = workload_.size_of(cursor.number);
    if (workload_.is_checked()) fill(cursor);
    const bool injects = size < inject_limit_;
    if (!succeeded(injects ? inject(cursor, size) : post(cursor, size, operation), "start an operation")) return false;
    if (!injects) operation.pending = true;
    return true;
  }
  /// Checks what a completed read or fetching atomic has brought.
  void retire(const Cursor& cursor) const {
    if (workload_.is_checked()) verify_fetched(cursor);
  }

  void post_receive(const Cursor& cursor) {
    Operation& operation = operations_.receives[cursor.slot];
    if (workload_.is_checked()) clear_incoming(cursor);
    while (!succeeded(receive(cursor, operation), "post a receive")) station_.poll({route(cursor).endpoint, false});
    operation.pending = true;
  }
  /// Checks a completed receive.
  void accept(const Cursor& cursor) const {
    if (workload_.is_checked()) verify_message(cursor);
  }
  /// At the target of a one-sided operation, with checks on: waits for its effect, and readies the slot for the next.
  void accept_access(const Cursor& cursor);

 private:
  static bool succeeded(ssize_t result, const char* what) {
    if (result != 0 && result != -FI_EAGAIN) check(result, what);
    return result == 0;
  }

  std::uint64_t remote_address(const Cursor& cursor) const noexcept {
    return route(cursor).window.address + (workload_.target(cursor.slot) - workload_.memory().data());
  }

  ssize_t inject(const Cursor& cursor, std::size_t size) const {
    const auto& [endpoint, peer, window] = route(cursor);
    fid_ep* handle = endpoint->handle();
    const std::byte* data = workload_.outgoing(cursor.slot);
    if (verb_ == Verb::kTagged) return fi_tinject(handle, data, size, peer, kDataTag);
    if (verb_ == Verb::kMessage) return fi_inject(handle, data, size, peer);
    if (verb_ == Verb::kWrite) return fi_inject_write(handle, data, size, peer, remote_address(cursor), window.key);
    return fi_inject_atomic(handle, data, size / sizeof(Element), peer, remote_address(cursor), window.key, FI_UINT64,
                            FI_SUM);
  }

  ssize_t receive(const Cursor& cursor, Operation& operation) const {
    const Endpoint& endpoint = *route(cursor).endpoint;
    std::byte* room = workload_.incoming(cursor.slot);
    const std::size_t size = workload_.cell().largest;
    return verb_ == Verb::kTagged
               ? fi_trecv(endpoint.handle(), room, size, endpoint.descriptor(), FI_ADDR_UNSPEC, kDataTag, 0, &operation)
               : fi_recv(endpoint.handle(), room, size, endpoint.descriptor(), FI_ADDR_UNSPEC, &operation);
  }

  ssize_t post(const Cursor& cursor, std::size_t size, Operation& operation) const;
  ssize_t post_until_delivered(const Cursor& cursor, std::size_t size, Operation& operation) const;

  std::uint64_t pattern_of(const Cursor& cursor, bool is_from_leader) const noexcept;
  void rest_target(std::size_t slot) const noexcept;
  void clear_incoming(const Cursor& cursor) const noexcept;
  void fill(const Cursor& cursor) const noexcept;
  void verify_fetched(const Cursor& cursor) const;
  void verify_message(const Cursor& cursor) const;

  Station& station_;
  Operations& operations_;
  const Workload& workload_;
  Run run_;
  Verb verb_;
  std::span<const Route> routes_;
  std::size_t slots_;
  /// The smallest size that is not injected.
  std::size_t inject_limit_;
  /// The latency of a write or a plain atomic is the time until it is known to have taken effect.
  bool awaits_delivery_;
};

}  // namespace uet::bench::compare
