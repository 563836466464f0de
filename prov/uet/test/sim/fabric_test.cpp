// Topologies and scenarios. These judge the simulator, and ask of the core only that it delivers.
#include <gtest/gtest.h>

#include "sim/network.hpp"
#include "sim/scenario.hpp"

namespace uet::sim {
namespace {

constexpr std::uint64_t kGigabit = 1'000'000'000;

/// Sends one full frame through the idle fabric, and returns how long it took.
Duration probe(Fabric& fabric, std::size_t from, std::size_t to, std::size_t flow_hash, Time& now) {
  auto frame = std::make_unique<Frame>();
  frame->destination = to;
  frame->flow_hash = flow_hash;
  frame->size = 4150;
  const Time sent = now;
  fabric.inject(from, std::move(frame), sent);
  Duration taken = Duration::max();
  fabric.advance(now += 1s, [&](FramePtr arrived, Fabric::LinkId link) {
    EXPECT_EQ(fabric.links()[link].to, to);
    taken = arrived->arrival - sent;
  });
  return taken;
}

TEST(Agenda, GivesTheEarliestAndOfThoseTheLowest) {
  Agenda agenda;
  std::vector<Time> times(37, kNever);
  Random random{1};
  for (int round = 0; round < 2000; ++round) {
    const std::size_t number = random() % std::min<std::size_t>(round + 1, times.size());
    times[number] = round % 5 == 4 ? kNever : Time{Duration{random() % 20}};
    agenda.set(number, times[number]);
    const auto earliest = std::ranges::min_element(times);
    ASSERT_EQ(agenda.first(), (Agenda::Entry{*earliest, static_cast<std::size_t>(earliest - times.begin())}));
  }
}

TEST(Topology, ReferenceFabricsHaveThePublishedFigures) {
  const auto expect_figures = [](Topology topology, double round_trip, std::size_t queue, EcnRange ecn) {
    EXPECT_EQ(topology.hosts(), 128U);
    EXPECT_EQ(topology.full_frame(), 4150U);
    EXPECT_NEAR(in_us(topology.round_trip()), round_trip, round_trip / 2000);
    const PortSettings port = topology.switch_port();
    EXPECT_EQ(port.queue, queue);
    EXPECT_EQ(port.ecn.value().from, ecn.from);
    EXPECT_EQ(port.ecn.value().to, ecn.to);
    topology.trimming = false;
    EXPECT_EQ(topology.switch_port().queue, 5 * queue);
  };
  expect_figures(Topology::fat_tree(), 14.02, 178'450, {37'350, 145'250});
  expect_figures(Topology::leaf_spine(), 9.35, 120'350, {24'900, 99'600});
  expect_figures(Topology::slow_leaf_spine(), 113.5, 145'250, {29'050, 116'200});
}

TEST(Topology, FatTreeTakesTheShortestWayBetweenAllHosts) {
  const auto fabric = Topology{.ports = 4}.build(1);
  Time now;
  for (std::size_t from = 0; from < 16; ++from) {
    for (std::size_t to = 0; to < 16; ++to) {
      const int hops = 2 + (from / 2 != to / 2 ? 2 : 0) + (from / 4 != to / 4 ? 2 : 0);
      EXPECT_EQ(probe(*fabric, from, to, from + to, now), hops * 1332ns) << from << " to " << to;
    }
  }
}

TEST(Topology, HashesSpreadEvenlyOverEveryCore) {
  const auto fabric = Topology::fat_tree().build(1);
  Time now;
  for (std::size_t hash = 0; hash < 3200; ++hash) probe(*fabric, 127, 0, hash, now);
  for (int core = 0; core < 16; ++core) {
    const auto link = fabric->select("core" + std::to_string(core) + ":agg" + std::to_string(core / 4)).at(0);
    EXPECT_NEAR(static_cast<double>(fabric->links()[link].port.counters().delivered), 200, 50) << core;
  }
}

TEST(Topology, LinksHaveNames) {
  const auto fabric = Topology::leaf_spine().build(1);
  EXPECT_EQ(fabric->select("all").size(), 256U);
  EXPECT_EQ(fabric->select("one-spine").size(), 32U);
  EXPECT_EQ(fabric->select("one-link").size(), 1U);
  EXPECT_EQ(fabric->select("spine3-leaf1").size(), 2U);
  EXPECT_EQ(fabric->select("host1").size(), 2U);
  for (const char* wrong : {"", "spine8", "leaf0-leaf1", "path1"}) {
    EXPECT_THROW(fabric->select(wrong), std::invalid_argument) << wrong;
  }
}

TEST(Change, CutsHealsAndDelays) {
  const auto fabric = Topology::parallel_paths({100 * kGigabit}, 1us).build(1);
  Time now;
  const auto after = [&](const char* change) {
    fabric->apply(Change::parse(change), now);
    return probe(*fabric, 1, 0, 0, now);
  };
  EXPECT_EQ(after("cut path1"), Duration::max());
  EXPECT_EQ(after("delay 1ms"), Duration::max());
  EXPECT_EQ(after("heal all"), 3 * 1332ns + 999us);
  EXPECT_EQ(after("cut all 500ms"), Duration::max());
  EXPECT_EQ(after("delay 1us path1"), 3 * 1332ns);
  for (const char* wrong : {"", "cut", "heal all 1ms", "cut all 5", "delay soon", "mend all", "delay 25h"}) {
    EXPECT_THROW(Change::parse(wrong), std::invalid_argument) << wrong;
  }
}

TEST(Scenario, IdealTimesAreThePublishedOnes) {
  const auto ideal = [](Topology topology, const char* degraded, const Load& load) {
    if (degraded != nullptr) topology.degraded = {degraded};
    const Results results = simulate({.topology = topology, .load = load});
    EXPECT_TRUE(results.complete()) << results;
    EXPECT_GE(results.ratio(), 0.999) << results;
    return in_us(results.ideal);
  };
  // Our opening packets are a little longer than the reference's.
  EXPECT_NEAR(ideal(Topology::fat_tree(), nullptr, {}), 176.2, 0.5);
  EXPECT_NEAR(ideal(Topology::fat_tree(), nullptr, {.pattern = Pattern::kIncast, .senders = 8}), 1314, 4);
  EXPECT_NEAR(ideal(Topology::leaf_spine(), "one-spine", {.pattern = Pattern::kPermutation, .senders = 8}), 188.3, 0.5);
}

TEST(Scenario, SeedDecidesEverything) {
  const auto run = [](std::uint64_t seed) {
    return simulate({.topology = {.ports = 4}, .load = {.pattern = Pattern::kAllToAll, .bytes = 50'000}, .seed = seed});
  };
  const Results first = run(1);
  EXPECT_EQ(first.finishes.size(), 16U * 15);
  EXPECT_EQ(first.finishes, run(1).finishes);
  EXPECT_NE(first.finishes, run(2).finishes);
}

TEST(Scenario, FlowsAndSwitchesAgreeOnTrims) {
  for (const bool trimming : {true, false}) {
    const Results results = simulate({.topology = {.ports = 4, .queue = 40'000, .trimming = trimming},
                                      .load = {.pattern = Pattern::kIncast, .bytes = 200'000}});
    ASSERT_TRUE(results.complete()) << results;
    std::uint64_t trims = 0;
    std::uint64_t resends = 0;
    for (const FlowResult& flow : results.flows) {
      trims += flow.trims;
      resends += flow.resends;
    }
    EXPECT_GT(trimming ? trims : results.ports.dropped, 0U);
    EXPECT_EQ(trims, results.hosts.trims_received);
    EXPECT_LE(trims, results.ports.trimmed);
    EXPECT_EQ(resends, results.hosts.retransmits);
    EXPECT_EQ(results.samples.back().delivered_bytes, 15U * 200'000);
  }
}

TEST(Scenario, FlowsStartAndLinksChangeOnTime) {
  const Results results = simulate({.topology = Topology::parallel_paths({kGigabit}, 10us, 2),
                                    .load = {.pattern = Pattern::kListed,
                                             .listed = {{2, 0, 100'000}, {3, 1, 100'000, 5ms}},
                                             .message_size = 30'000,
                                             .outstanding = 2},
                                    .changes = {{4ms, Change::parse("cut all 20ms")}}});
  ASSERT_TRUE(results.complete()) << results;
  EXPECT_LT(results.flows[0].finish, 4ms);
  EXPECT_GT(results.flows[1].finish, 24ms);
  EXPECT_GT(results.ports.cut, 0U);
  EXPECT_EQ(results.goodput(6ms, 23ms), 0);
}

TEST(Scenario, StopsAtItsTimeLimitWithBoundedSamples) {
  const Results results = simulate({.topology = Topology::parallel_paths({kGigabit}, 10us),
                                    .changes = {{0ns, Change::parse("cut all")}},
                                    .time_limit = 2s});
  EXPECT_FALSE(results.complete());
  EXPECT_EQ(results.elapsed, 2s);
  EXPECT_LE(results.samples.size(), 1025U);
}

TEST(Scenario, SlowReaderFillsItsSocket) {
  Scenario scenario{.topology = {.ports = 4}, .load = {.pattern = Pattern::kIncast, .bytes = 100'000}};
  scenario.config.congestion.receive_capacity = 64 * kKiB;
  scenario.read_rate = kGigabit;
  const Results results = simulate(scenario);
  EXPECT_TRUE(results.complete()) << results;
  EXPECT_GT(results.socket_drops, 0U);
  EXPECT_LT(results.goodput(), kGigabit);
}

TEST(Scenario, RefusesNonsense) {
  const std::vector<Scenario> wrong{
      {.topology = {.ports = 5}},
      {.topology = {.shape = Shape::kPaths}},
      {.topology = {.degraded = {"nowhere"}}},
      {.load = {.pattern = Pattern::kIncast, .senders = 128}},
      {.load = {.pattern = Pattern::kListed, .listed = {{0, 128, 1}}}},
      {.load = {.bytes = 0}},
      {.entropy_count = 257},
      {.changes = {{1h, Change::parse("cut path1")}}},
  };
  for (const Scenario& scenario : wrong) EXPECT_THROW(simulate(scenario), std::invalid_argument);
}

TEST(Network, RuleTrimsAPacket) {
  Network network{{}};
  core::Config config;
  config.congestion.trimming = true;
  Host& sender = network.add_host(config);
  const Host& receiver = network.add_host(config);
  network.set_rule([&](const Packet& packet) {
    const bool first_data = packet.traffic_class == net::TrafficClass::kData && network.tally().trimmed == 0;
    return Treatment{.trim = first_data ? net::Trim::kLastHop : net::Trim::kNone};
  });
  std::array<std::byte, 1000> payload{};
  const iovec piece{payload.data(), payload.size()};
  ASSERT_TRUE(sender.post({.to = receiver.address(), .buffers = {&piece, 1}}));
  network.run_for(10ms);
  EXPECT_EQ(receiver.counters().trims_received, 1U);
  EXPECT_EQ(receiver.counters().unexpected_messages, 1U);
}

}  // namespace
}  // namespace uet::sim
