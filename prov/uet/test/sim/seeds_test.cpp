// UET_SEED=N replays one seed with a packet trace, and UET_SEEDS=N runs that many, from UET_FIRST_SEED.
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "test/sim/access_workload.hpp"
#include "test/sim/chaos_workload.hpp"
#include "test/sim/workload.hpp"

namespace uet::test {
namespace {

std::optional<std::uint64_t> number_from_environment(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::optional{std::stoull(text)} : std::nullopt;
}

/// Each of `must_happen` proves that a fault, or a way of recovering from one, was met.
template <class Job>
void run_seeds(std::uint64_t default_count, std::initializer_list<std::uint64_t Counters::*> must_happen) {
  const std::optional<std::uint64_t> replay = number_from_environment("UET_SEED");
  const std::uint64_t first = replay.value_or(number_from_environment("UET_FIRST_SEED").value_or(1));
  const std::uint64_t count = replay ? 1 : number_from_environment("UET_SEEDS").value_or(default_count);
  Counters total;
  std::size_t reordered = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    SCOPED_TRACE("UET_SEED=" + std::to_string(seed));
    Job job{seed};
    if (replay) job.network().trace_to(std::cout);
    job.run();
    if (testing::Test::HasFailure() || replay) return;
    for (const sim::Host* host : job.hosts()) {
      for (const auto counter : must_happen) total.*counter += host->counters().*counter;
    }
    reordered += job.network().tally().reordered;
  }
  EXPECT_GT(reordered, 0U);
  for (const auto counter : must_happen) EXPECT_GT(total.*counter, 0U);
}

TEST(Seeds, EveryMessageArrivesIntactInOrderExactlyOnceAndLeavesNothing) {
  run_seeds<Workload>(
      3000,
      {&Counters::rx_duplicates, &Counters::rx_held, &Counters::rx_staged_bytes, &Counters::rx_stray,
       &Counters::lost_by_entropy, &Counters::lost_by_probe, &Counters::lost_by_timeout, &Counters::nacks_received,
       &Counters::rewinds, &Counters::sends_deferred, &Counters::sends_by_rendezvous, &Counters::tx_bundles,
       &Counters::acks_bundled, &Counters::credit_waits, &Counters::credit_requests, &Counters::lost_by_trim});
}

TEST(Seeds, EveryAccessTakesEffectInOrderExactlyOnceAndLeavesNothing) {
  run_seeds<AccessWorkload>(1000, {&Counters::rx_duplicates, &Counters::rx_held, &Counters::retransmits});
}

TEST(Seeds, EveryOperationEndsOnceThroughCrashesPartitionsAndFailingAllocations) {
  run_seeds<ChaosWorkload>(2000,
                           {&Counters::peer_failures, &Counters::out_of_memory, &Counters::challenges_sent,
                            &Counters::keep_alives_sent, &Counters::tss_sessions_opened, &Counters::sends_deferred});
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
