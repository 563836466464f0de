// The default settings on ordinary Ethernet: switches that only drop, and hosts that send in bursts.
#include <gtest/gtest.h>

#include "sim/scenario.hpp"

namespace uet::sim {
namespace {

constexpr std::uint64_t kGbit = 1'000'000'000;

Scenario ethernet(std::vector<std::uint64_t> paths, Duration delay, Duration time, std::size_t senders = 1) {
  Scenario scenario{.topology = Topology::parallel_paths(std::move(paths), delay, senders),
                    .load = {.pattern = Pattern::kIncast,
                             .senders = senders,
                             .bytes = 64 * kKiB * kMiB,
                             .message_size = kMiB,
                             .outstanding = 16},
                    .configured = false,
                    .sprays_each_packet = false,
                    .time_limit = time};
  scenario.topology.rate = 5 * kGbit;
  scenario.topology.mtu = 9000;
  scenario.topology.queue = 256 * kKiB;
  scenario.topology.trimming = scenario.topology.priority = false;
  scenario.topology.ecn = Ecn::kOff;
  return scenario;
}

TEST(Ethernet, OneFlowFillsUnequalPathsAndHardlyLoses) {
  const Results results = simulate(ethernet({kGbit, kGbit, kGbit, kGbit / 4}, 10us, 100ms));
  EXPECT_GT(results.goodput(), 0.9 * 3.25 * kGbit);
  EXPECT_LT(results.hosts.retransmits, results.flows[0].packets / 100);
}

TEST(Ethernet, PathsAreFilledHoweverUnevenlyTheSourcePortsHash) {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    Scenario scenario = ethernet({kGbit, kGbit, kGbit, kGbit / 4}, 10us, 200ms);
    scenario.seed = seed;
    EXPECT_GT(simulate(scenario).goodput(), 0.92 * 3.25 * kGbit) << seed;
  }
}

TEST(Ethernet, OneFlowFillsWhatIsLeftOfItsPathsAndThenAllAgain) {
  for (const std::size_t paths : {2, 4}) {
    Scenario scenario = ethernet(std::vector(paths, kGbit), 10us, 500ms);
    scenario.changes = {{20ms, Change::parse("cut path1 180ms")}};
    const Results results = simulate(scenario);
    EXPECT_GT(results.hosts.retransmits, 0U);
    EXPECT_GT(results.goodput(20ms, 200ms), 0.85 * static_cast<double>((paths - 1) * kGbit));
    EXPECT_GT(results.goodput(400ms, 500ms), 0.9 * static_cast<double>(paths * kGbit));
  }
}

TEST(Ethernet, PathsOfUnequalLengthCarryMoreThanOneWould) {
  for (const auto& [delay, longer] : {std::pair{100us, "delay 400us path2"}, {1000us, "delay 3ms path2"}}) {
    Scenario scenario = ethernet({kGbit, kGbit}, delay, 500ms);
    scenario.changes = {{0ms, Change::parse(longer)}};
    EXPECT_GT(simulate(scenario).goodput(), 1.1 * kGbit) << longer;
  }
}

TEST(Ethernet, CreditFindsTheRateOfALossyLink) {
  Scenario scenario = ethernet({kGbit}, 10us, 1s);
  scenario.topology.loss = 0.08;
  scenario.config.congestion.algorithm = cc::Algorithm::kRccc;
  const Results results = simulate(scenario);
  EXPECT_GT(results.hosts.credit_waits, 0U);
  EXPECT_GT(results.goodput(), 0.7 * kGbit);
}

TEST(Ethernet, SendersThatStartTogetherShareAFullLinkEvenly) {
  for (const auto algorithm : {cc::Algorithm::kNscc, cc::Algorithm::kRccc}) {
    Scenario scenario = ethernet({2 * kGbit}, 5us, 2s, 16);
    scenario.load.bytes = 8 * kMiB;
    scenario.config.congestion.algorithm = algorithm;
    const Results results = simulate(scenario);
    ASSERT_TRUE(results.complete());
    EXPECT_GT(results.hosts.retransmits, 0U);
    EXPECT_GT(results.goodput(), 0.92 * 2 * kGbit);
    EXPECT_GT(results.first(), 0.85 * results.last());
  }
}

TEST(Ethernet, ALatecomerTakesNoMoreAndNoLessThanItsShare) {
  Scenario scenario = ethernet({kGbit}, 5us, 200ms, 2);
  scenario.load.stagger = 50ms;
  const Results results = simulate(scenario);
  const auto share = static_cast<double>(results.flows[1].arrived_bytes) * 8 / (0.15 * kGbit);
  EXPECT_NEAR(share, 0.5, 0.05);
}

TEST(Ethernet, HalfAMebibyteCrossesALongPathInTwoFlights) {
  Scenario scenario = ethernet({kGbit}, 3ms, 1s);
  scenario.load.bytes = 512 * kKiB;
  const Results results = simulate(scenario);
  ASSERT_TRUE(results.complete());
  EXPECT_LT(results.last(), 2 * 6ms + 5ms) << "two round trips, and the time on the wire";
}

TEST(Ethernet, ALongLossyPathStaysFull) {
  Scenario scenario = ethernet({kGbit}, 3ms, 1s);
  scenario.topology.loss = 0.01;
  const Results results = simulate(scenario);
  EXPECT_GT(results.hosts.retransmits, 100U);
  EXPECT_GT(results.goodput(200ms, 1s), 0.93 * kGbit);
}

TEST(Ethernet, ARouteThatGetsLongerIsFilledAgain) {
  for (const auto& [before, after] : {std::pair{1us, "delay 3ms"}, {1us, "delay 300us"}, {3000us, "delay 4ms"}}) {
    Scenario scenario = ethernet({kGbit}, before, 1s);
    scenario.topology.loss = 0.002;
    scenario.changes = {{100ms, Change::parse(after)}};
    EXPECT_GT(simulate(scenario).goodput(600ms, 1s), 0.9 * kGbit) << after;
  }
}

TEST(Ethernet, SlowReceiverPushesBackBeforeItsSmallBufferLosesMuch) {
  Scenario scenario = ethernet({100 * kGbit}, 5us, 100ms, 8);
  scenario.topology.rate = 100 * kGbit;
  scenario.read_rate = 10 * kGbit;
  scenario.config.congestion.receive_capacity = 208 * kKiB;
  const Results results = simulate(scenario);
  EXPECT_GT(results.hosts.penalties_received, 0U);
  EXPECT_GT(results.goodput(), 0.9 * 10 * kGbit);
  EXPECT_LT(results.socket_drops, results.hosts.rx_packets / 100);
}

TEST(Ethernet, HundredGigabitsOver600KilometresSurviveLoss) {
  Scenario scenario = ethernet({100 * kGbit}, 3ms, 250ms);
  scenario.topology.rate = 100 * kGbit;
  scenario.topology.loss = 0.001;
  scenario.load.outstanding = 512;
  const Results results = simulate(scenario);
  EXPECT_GT(results.hosts.retransmits, 100U);
  EXPECT_GT(results.goodput(150ms, 250ms), 0.9 * 100 * kGbit);
}

}  // namespace
}  // namespace uet::sim
