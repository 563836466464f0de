#include <algorithm>

#include "bench/counter_report.hpp"
#include "bench/pattern.hpp"
#include "test/system/scenarios/scenario.hpp"

namespace uet::bench {
namespace {

/// Returns once later packets are in the buffer, which starts as zeros, and the first is not.
void await_later_bytes(Endpoint& endpoint, Bytes buffer) {
  const auto landed = [](std::byte byte) { return byte != std::byte{}; };
  const Bytes start = buffer.first(kKiB);
  const Bytes later = buffer.subspan(16 * kKiB, kMiB);
  await(endpoint, "later packets land", [&] { return std::ranges::all_of(later, landed); });
  require(std::ranges::none_of(start, landed), "the first packet is missing");
  std::cout << std::count_if(buffer.begin(), buffer.end(), landed) << " bytes landed ahead of the first\n";
}

}  // namespace

void run_withheld(Pair& pair, const std::string& release_command) {
  Endpoint endpoint = pair.connect("uet", 64 * kMiB);
  const MutableBytes buffer = endpoint.memory();
  Operation operation;
  if (pair.is_leader()) {
    endpoint.receive(operation, buffer, 0);
    pair.barrier(endpoint);
    await_later_bytes(endpoint, buffer);
    require(operation.pending, "the receive waits for the first packet");
    // NOLINTNEXTLINE(bugprone-command-processor): the test writes the command.
    require(std::system(release_command.c_str()) == 0, "the release command succeeds");
  } else {
    fill_with_pattern(buffer, 0);
    pair.barrier(endpoint);
    endpoint.send(operation, buffer, 0);
  }
  endpoint.wait(operation);
  verify_pattern(buffer, 0);
  pair.barrier(endpoint);
  report_counters(pair, endpoint, pair.is_leader() ? "receiver" : "sender");
}

}  // namespace uet::bench
