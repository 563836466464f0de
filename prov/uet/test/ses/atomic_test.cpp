#include "ses/atomic.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <atomic>
#include <thread>
#include <vector>

namespace uet::test {
namespace {

TEST(WideAtomics, WorkInAChildThatWasForkedWhileAThreadAppliedThem) {
  constexpr ses::Atomic kWideSum{wire::AtomicOp::kSum, wire::AtomicType::kUint128};
  constexpr unsigned kHangSeconds = 10;
  std::vector<std::byte> target(1024);
  const std::vector<std::byte> operands(target.size(), std::byte{1});
  std::atomic<bool> started = false;
  const std::jthread adder{[&](const std::stop_token& stop) {
    for (started = true; !stop.stop_requested();) kWideSum.apply(target, operands, {}, {});
  }};
  while (!started) std::this_thread::yield();

  for (int round = 0; round < 20; ++round) {
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      alarm(kHangSeconds);
      ses::reset_atomic_locks();
      const std::byte before = target.front();
      kWideSum.apply(target, operands, {}, {});
      _exit(target.front() == before ? 1 : 0);
    }
    int status = 0;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_EQ(status, 0);
  }
}

}  // namespace
}  // namespace uet::test
