// UET_SEED=N replays one seed with a packet trace, and UET_SEEDS=N runs that many.
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "test/sim/workload.hpp"

namespace uet::test {
namespace {

std::optional<std::uint64_t> number_from_environment(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::optional{std::stoull(text)} : std::nullopt;
}

void add(Counters& total, const Counters& part) {
  for (const NamedCounter& counter : kNamedCounters) total.*counter.value += part.*counter.value;
}

TEST(Seeds, EveryMessageArrivesIntactInOrderExactlyOnceAndLeavesNothing) {
  const std::optional<std::uint64_t> replay = number_from_environment("UET_SEED");
  const std::uint64_t first = replay.value_or(1);
  const std::uint64_t count = replay ? 1 : number_from_environment("UET_SEEDS").value_or(5000);
  Counters total;
  std::size_t reordered = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    SCOPED_TRACE("UET_SEED=" + std::to_string(seed));
    Workload workload{seed};
    if (replay) workload.network().trace_to(std::cout);
    workload.run();
    if (HasFailure()) return;
    for (const sim::Host* host : workload.hosts()) add(total, host->counters());
    reordered += workload.network().tally().reordered;
  }
  if (replay) return;

  // The faults happened, and every way of recovering was used.
  EXPECT_GT(reordered, 0U);
  for (const auto counter :
       {&Counters::rx_duplicates, &Counters::rx_held, &Counters::rx_staged_bytes, &Counters::rx_stray,
        &Counters::lost_by_entropy, &Counters::lost_by_probe, &Counters::lost_by_timeout, &Counters::nacks_received,
        &Counters::sends_deferred, &Counters::tx_bundles, &Counters::acks_bundled}) {
    EXPECT_GT(total.*counter, 0U);
  }
}

TEST(Seeds, OneSeedGivesOneRun) {
  const auto run = [] {
    Workload workload{42};
    workload.run();
    return std::tuple{workload.network().now(), workload.network().tally().sent, workload.network().tally().dropped};
  };
  EXPECT_EQ(run(), run());
}

}  // namespace
}  // namespace uet::test
