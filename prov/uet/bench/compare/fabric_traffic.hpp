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
  /// Only with one peer.
  void skip(Cursor& cursor, std::size_t operations) const noexcept {
    cursor.number += operations;
    cursor.slot = (cursor.slot + operations) % slots_;
  }
  const Route& route(const Cursor& cursor) const noexcept { return routes_[cursor.peer]; }
  /// Carries the credits and the marks.
  const Route& signal_route() const noexcept { return routes_[run_.first_peer]; }

  /// False if the provider has no room. The slot must be free. What is small enough is injected.
  bool try_start(const Cursor& cursor);
  /// Checks what a completed read or fetching atomic has brought.
  void retire(const Cursor& cursor) const {
    if (workload_.is_checked()) verify_fetched(cursor);
  }

  void post_receive(const Cursor& cursor);
  /// Checks a completed receive.
  void accept(const Cursor& cursor) const {
    if (workload_.is_checked()) verify_message(cursor);
  }
  /// At the target of a one-sided operation, with checks on: waits for its effect, and readies the slot for the next.
  void accept_access(const Cursor& cursor);

  /// Whether every operation has the same buffer and peer, which allows the two tight loops below.
  bool is_uniform() const noexcept { return !workload_.is_checked() && routes_.size() == 1; }
  bool injects_all() const noexcept { return workload_.cell().largest < inject_limit_; }
  /// These two stop at the first obstacle, and return how many they did.
  std::size_t inject_up_to(const Cursor& cursor, std::uint64_t end) const;
  std::size_t repost_completed(const Cursor& cursor, std::size_t most) const;

 private:
  static bool succeeded(ssize_t result, const char* what) {
    if (result != 0 && result != -FI_EAGAIN) check_fi(result, what);
    return result == 0;
  }

  std::uint64_t remote_address(const Cursor& cursor) const noexcept {
    return route(cursor).window.address + (workload_.target(cursor.slot) - workload_.memory().data());
  }

  /// These two give a call for that place, with all but its last argument looked up.
  auto injector(const Cursor& cursor) const noexcept {
    const Route& way = route(cursor);
    return [verb = verb_, handle = way.endpoint->handle(), data = workload_.outgoing(cursor.slot), peer = way.address,
            address = remote_address(cursor), key = way.window.key](std::size_t size) {
      if (verb == Verb::kTagged) return fi_tinject(handle, data, size, peer, kDataTag);
      if (verb == Verb::kMessage) return fi_inject(handle, data, size, peer);
      if (verb == Verb::kWrite) return fi_inject_write(handle, data, size, peer, address, key);
      return fi_inject_atomic(handle, data, size / sizeof(Element), peer, address, key, FI_UINT64, FI_SUM);
    };
  }
  auto receiver(const Cursor& cursor) const noexcept {
    const Endpoint& endpoint = *route(cursor).endpoint;
    return [is_tagged = verb_ == Verb::kTagged, handle = endpoint.handle(), room = workload_.incoming(cursor.slot),
            size = workload_.cell().largest, descriptor = endpoint.descriptor()](Operation& operation) {
      return is_tagged ? fi_trecv(handle, room, size, descriptor, FI_ADDR_UNSPEC, kDataTag, 0, &operation)
                       : fi_recv(handle, room, size, descriptor, FI_ADDR_UNSPEC, &operation);
    };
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
