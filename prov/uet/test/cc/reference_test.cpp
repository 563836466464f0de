// Scenarios of the consortium's simulator, htsim, with the latest completion that it gives for each.
#include <gtest/gtest.h>

#include "sim/scenario.hpp"

namespace uet::sim {
namespace {

Scenario incast_of(std::size_t senders) { return {.load = {.pattern = Pattern::kIncast, .senders = senders}}; }

Results expect_within(double margin, Duration reference, Scenario scenario, cc::Algorithm algorithm) {
  scenario.config.congestion.algorithm = algorithm;
  Results results = simulate(scenario);
  EXPECT_TRUE(results.complete()) << results;
  EXPECT_LE(results.last(), (1 + margin) * reference) << results;
  return results;
}

TEST(Reference, SingleFlow) {
  expect_within(0.05, 176us, {}, cc::Algorithm::kNscc);
  expect_within(0.05, 177us, {}, cc::Algorithm::kRccc);
}

TEST(Reference, IncastRecoversEveryTrimByNack) {
  for (const auto algorithm : {cc::Algorithm::kNscc, cc::Algorithm::kRccc, cc::Algorithm::kBoth}) {
    const Results results = expect_within(0.05, 1315us, incast_of(8), algorithm);
    EXPECT_GT(results.ports.trimmed, 0U);
    EXPECT_EQ(results.hosts.lost_by_trim, results.ports.trimmed);
    EXPECT_EQ(results.hosts.retransmits, results.ports.trimmed);
  }
}

TEST(Reference, IncastWithoutTrimming) {
  Scenario scenario = incast_of(32);
  scenario.topology.trimming = false;
  EXPECT_GT(expect_within(0.05, 5222us, scenario, cc::Algorithm::kNscc).hosts.lost_by_probe, 0U);
}

TEST(Reference, PermutationPastASlowSpine) {
  Scenario scenario{.topology = Topology::leaf_spine(), .load = {.pattern = Pattern::kPermutation}};
  scenario.topology.degraded = {"one-spine"};
  expect_within(0.1, 228us, scenario, cc::Algorithm::kNscc);
}

TEST(Reference, OurDefaultsComeNearerToIdealInTheLargestIncastWithHalfTheTrims) {
  Scenario scenario = incast_of(127);
  scenario.configured = false;
  const Results results = simulate(scenario);
  ASSERT_TRUE(results.complete());
  EXPECT_LT(results.ratio(), 1.01);
  EXPECT_LT(results.ports.trimmed, 3100U);
}

}  // namespace
}  // namespace uet::sim
