#include "bench/compare/fabric_traffic.hpp"

#include <algorithm>
#include <cstring>

#include "bench/pattern.hpp"

namespace uet::bench::compare {
namespace {

/// What a target holds between operations, so that reads and atomics have something to find.
constexpr std::uint64_t resting_pattern(std::size_t slot) noexcept { return ~std::uint64_t{slot}; }

constexpr bool fetches(Verb verb) noexcept { return verb == Verb::kRead || verb == Verb::kFetchingAtomic; }

std::span<Element> elements_of(MutableBytes bytes) noexcept {
  return {reinterpret_cast<Element*>(bytes.data()), bytes.size() / sizeof(Element)};
}

}  // namespace

Traffic::Traffic(Station& station, Operations& operations, const Workload& workload, const Run& run)
    : station_{station},
      operations_{operations},
      workload_{workload},
      run_{run},
      verb_{workload.cell().verb},
      routes_{station.routes()},
      slots_{operations.started.size()},
      inject_limit_{station.endpoints().front().info().tx_attr->inject_size + 1},
      awaits_delivery_{workload.cell().is_one_sided() && !fetches(verb_) && !workload.cell().is_stream()} {
  if (awaits_delivery_ || fetches(verb_)) inject_limit_ = 0;
  if (workload.is_checked() && workload.cell().is_one_sided() && workload.serves()) {
    for (std::size_t slot = 0; slot < std::min(slots_, count()); ++slot) rest_target(slot);
  }
}

bool Traffic::try_start(const Cursor& cursor) {
  Operation& operation = operations_.started[cursor.slot];
  const std::size_t size = workload_.size_of(cursor.number);
  if (workload_.is_checked()) fill(cursor);
  const bool injects = size < inject_limit_;
  if (!succeeded(injects ? injector(cursor)(size) : post(cursor, size, operation), "start an operation")) return false;
  if (!injects) operation.pending = true;
  return true;
}

void Traffic::post_receive(const Cursor& cursor) {
  Operation& operation = operations_.receives[cursor.slot];
  if (workload_.is_checked()) clear_incoming(cursor);
  while (!succeeded(receiver(cursor)(operation), "post a receive")) station_.poll({route(cursor).endpoint, false});
  operation.pending = true;
}

std::size_t Traffic::inject_up_to(const Cursor& cursor, std::uint64_t end) const {
  const auto inject = injector(cursor);
  const Workload& workload = workload_;
  std::uint64_t number = cursor.number;
  while (number < end && succeeded(inject(workload.size_of(number)), "inject")) ++number;
  return number - cursor.number;
}

std::size_t Traffic::repost_completed(const Cursor& cursor, std::size_t most) const {
  const auto receive = receiver(cursor);
  std::size_t posted = 0;
  for (Operation& operation : std::span{operations_.receives}.subspan(cursor.slot, most)) {
    if (operation.pending || !succeeded(receive(operation), "post a receive")) break;
    operation.pending = true;
    ++posted;
  }
  return posted;
}

ssize_t Traffic::post(const Cursor& cursor, std::size_t size, Operation& operation) const {
  if (awaits_delivery_) return post_until_delivered(cursor, size, operation);
  const auto& [endpoint, peer, window] = route(cursor);
  fid_ep* handle = endpoint->handle();
  void* descriptor = endpoint->descriptor();
  const std::byte* data = workload_.outgoing(cursor.slot);
  std::byte* room = workload_.incoming(cursor.slot);
  const std::uint64_t address = remote_address(cursor);
  const std::size_t elements = size / sizeof(Element);
  switch (verb_) {
    case Verb::kTagged:
      return fi_tsend(handle, data, size, descriptor, peer, kDataTag, &operation);
    case Verb::kMessage:
      return fi_send(handle, data, size, descriptor, peer, &operation);
    case Verb::kWrite:
      return fi_write(handle, data, size, descriptor, peer, address, window.key, &operation);
    case Verb::kRead:
      return fi_read(handle, room, size, descriptor, peer, address, window.key, &operation);
    case Verb::kAtomic:
      return fi_atomic(handle, data, elements, descriptor, peer, address, window.key, FI_UINT64, FI_SUM, &operation);
    case Verb::kFetchingAtomic:
      break;
  }
  return fi_fetch_atomic(handle, data, elements, descriptor, room, descriptor, peer, address, window.key, FI_UINT64,
                         FI_SUM, &operation);
}

ssize_t Traffic::post_until_delivered(const Cursor& cursor, std::size_t size, Operation& operation) const {
  constexpr std::uint64_t kFlags = FI_COMPLETION | FI_DELIVERY_COMPLETE;
  const auto& [endpoint, peer, window] = route(cursor);
  void* descriptor = endpoint->descriptor();
  if (verb_ == Verb::kWrite) {
    const iovec local{workload_.outgoing(cursor.slot), size};
    const fi_rma_iov remote{remote_address(cursor), size, window.key};
    const fi_msg_rma request{&local, &descriptor, 1, peer, &remote, 1, &operation};
    return fi_writemsg(endpoint->handle(), &request, kFlags);
  }
  const fi_ioc local{workload_.outgoing(cursor.slot), size / sizeof(Element)};
  const fi_rma_ioc remote{remote_address(cursor), local.count, window.key};
  const fi_msg_atomic request{&local, &descriptor, 1, peer, &remote, 1, FI_UINT64, FI_SUM, &operation};
  return fi_atomicmsg(endpoint->handle(), &request, kFlags);
}

std::uint64_t Traffic::pattern_of(const Cursor& cursor, bool is_from_leader) const noexcept {
  // The messages of several peers reach the leader in any order.
  const bool is_ordered = is_from_leader || routes_.size() == 1 || workload_.cell().is_one_sided();
  return run_.first_pattern + (is_ordered ? cursor.number : 0);
}

void Traffic::rest_target(std::size_t slot) const noexcept {
  fill_with_pattern({workload_.target(slot), workload_.cell().largest}, resting_pattern(slot));
}

void Traffic::clear_incoming(const Cursor& cursor) const noexcept {
  std::memset(workload_.incoming(cursor.slot), 0, workload_.cell().largest);
}

void Traffic::fill(const Cursor& cursor) const noexcept {
  if (fetches(verb_)) clear_incoming(cursor);
  if (verb_ == Verb::kRead) return;
  fill_with_pattern({workload_.outgoing(cursor.slot), workload_.size_of(cursor.number)},
                    pattern_of(cursor, workload_.is_leader()));
}

void Traffic::verify_fetched(const Cursor& cursor) const try {
  if (!fetches(verb_)) return;
  verify_pattern({workload_.incoming(cursor.slot), workload_.size_of(cursor.number)}, resting_pattern(cursor.slot));
} catch (const std::runtime_error&) {
  throw std::runtime_error{"operation " + std::to_string(cursor.number) + " fetched wrong data"};
}

void Traffic::verify_message(const Cursor& cursor) const {
  const std::size_t length = operations_.receives[cursor.slot].length;
  const bool is_from_one_sender = !workload_.is_leader() || routes_.size() == 1;
  if (is_from_one_sender ? length != workload_.size_of(cursor.number) : length < workload_.cell().smallest) {
    throw std::runtime_error{"message " + std::to_string(cursor.number) + " has the wrong length, " +
                             std::to_string(length)};
  }
  verify_pattern({workload_.incoming(cursor.slot), length}, pattern_of(cursor, !workload_.is_leader()));
}

void Traffic::accept_access(const Cursor& cursor) {
  if (verb_ == Verb::kRead) return;
  std::vector<std::byte> expected(workload_.size_of(cursor.number));
  fill_with_pattern(expected, pattern_of(cursor, !workload_.is_leader()));
  if (workload_.cell().is_atomic()) {
    std::vector<std::byte> before(expected.size());
    fill_with_pattern(before, resting_pattern(cursor.slot));
    std::ranges::transform(elements_of(expected), elements_of(before), elements_of(expected).begin(), std::plus{});
  }
  // FI_ORDER_SAS does not promise that the operation has taken effect when the mark that followed it arrives.
  const Time deadline = std::chrono::steady_clock::now() + 5s;
  while (!std::equal(expected.begin(), expected.end(), workload_.target(cursor.slot))) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error{"operation " + std::to_string(cursor.number) + " left wrong data at its target"};
    }
    station_.poll({route(cursor).endpoint, false});
  }
  rest_target(cursor.slot);
}

}  // namespace uet::bench::compare
