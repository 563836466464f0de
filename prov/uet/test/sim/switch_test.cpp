// One port of the switch model.
#include <gtest/gtest.h>

#include "sim/port.hpp"

namespace uet::sim {
namespace {

constexpr net::TrafficClasses kTrimming{.trimming = true, .control = 48};
constexpr std::uint8_t kData = kTrimming.byte_for(net::TrafficClass::kData);
constexpr std::uint8_t kControl = kTrimming.byte_for(net::TrafficClass::kControl);
constexpr Time kZero{1h};

/// At its rate a byte takes a nanosecond. A frame's hash is its place in the order of sending.
struct OnePort {
  explicit OnePort(PortSettings settings) : port{(settings.rate = 8'000'000'000, settings), random} {}

  void send(int count, std::uint8_t traffic_class = kData, std::size_t size = 1000, std::size_t trimmed_size = 64) {
    for (; count > 0; --count) {
      auto frame = std::make_unique<Frame>();
      frame->flow_hash = sent++;
      frame->size = size;
      frame->trimmed_size = trimmed_size;
      frame->traffic_class = traffic_class;
      port.enqueue(std::move(frame), now);
    }
  }
  std::vector<Frame> drain() {
    std::vector<Frame> arrived;
    while (port.deadline() != kNever) {
      now = port.deadline();
      if (const FramePtr frame = port.advance(now)) arrived.push_back(*frame);
    }
    EXPECT_EQ(port.queued_bytes(), 0U);
    return arrived;
  }
  std::vector<std::size_t> order() {
    std::vector<std::size_t> places;
    for (const Frame& frame : drain()) places.push_back(frame.flow_hash);
    return places;
  }

  Random random{1};
  Port port;
  Time now = kZero;
  std::size_t sent = 0;
};

using Order = std::vector<std::size_t>;

TEST(SwitchPort, StoresAndForwardsAtItsRateAndDelay) {
  OnePort link{{.delay = 5us}};
  link.send(3);
  const std::vector<Frame> arrived = link.drain();
  ASSERT_EQ(arrived.size(), 3U);
  EXPECT_EQ(arrived[0].arrival, kZero + 6us);
  EXPECT_EQ(arrived[2].arrival, kZero + 8us);
}

TEST(SwitchPort, LosesNoTimeToRounding) {
  OnePort link{{}};
  link.port.scale(0.3);
  link.send(3000, kData, 1);
  EXPECT_EQ(link.drain().back().arrival, kZero + 10us);
}

TEST(SwitchPort, ControlOvertakesDataOnlyIfItHasItsOwnDscp) {
  for (const bool own : {true, false}) {
    OnePort link{{.classes = own ? kTrimming : net::TrafficClasses{}}};
    link.send(3);
    link.send(1, kControl);
    EXPECT_EQ(link.order(), own ? (Order{0, 3, 1, 2}) : (Order{0, 1, 2, 3}));
  }
}

TEST(SwitchPort, DropsTheTailWithoutTrimming) {
  OnePort link{{.queue = 2000}};
  link.send(5);
  EXPECT_EQ(link.order(), (Order{0, 1, 2}));
  EXPECT_EQ(link.port.counters().dropped, 2U);
}

TEST(SwitchPort, TrimsIntoThePriorityQueueAndKeepsEcn) {
  for (const bool last_hop : {false, true}) {
    OnePort link{{.queue = 2000, .classes = kTrimming, .last_hop = last_hop}};
    link.send(4, kData | net::TrafficClasses::kEcnMask);
    const Frame second = link.drain().at(1);
    EXPECT_EQ(second.flow_hash, 3U);
    EXPECT_EQ(second.size, 64U);
    EXPECT_EQ(kTrimming.trim_of(second.traffic_class), last_hop ? net::Trim::kLastHop : net::Trim::kInFabric);
    EXPECT_TRUE(net::TrafficClasses::is_marked(second.traffic_class));
    EXPECT_EQ(link.port.counters().trimmed, 1U);
  }
}

TEST(SwitchPort, DropsWhatItMayNotTrimAndWhatThePriorityQueueCannotHold) {
  OnePort link{{.queue = 1000, .classes = kTrimming}};
  link.send(2);
  link.send(1, kData, 1000, 0);
  link.send(1, 32 << net::TrafficClasses::kDscpShift);
  link.send(3, kControl);
  EXPECT_EQ(link.order(), (Order{0, 4, 5, 1}));
  EXPECT_EQ(link.port.counters().dropped, 3U);
  EXPECT_EQ(link.port.counters().trimmed, 0U);
}

TEST(SwitchPort, RandomVictimIsTheNewcomerHalfTheTime) {
  OnePort link{{.queue = 1000, .random_victim = true}};
  int newcomers_kept = 0;
  for (int round = 0; round < 1000; ++round) {
    link.send(3);
    if (link.order().at(1) == link.sent - 1) ++newcomers_kept;
  }
  EXPECT_NEAR(newcomers_kept, 500, 60);
}

TEST(SwitchPort, MarksByTheQueueThatAFrameLeavesBehind) {
  OnePort link{{.ecn = EcnRange{1'000'000, 3'000'000}}};
  link.send(4001);
  std::array<int, 4> marks{};
  for (const Frame& frame : link.drain()) {
    if (net::TrafficClasses::is_marked(frame.traffic_class)) ++marks.at((frame.flow_hash - 1) / 1000);
  }
  EXPECT_EQ(marks[0], 1000);
  EXPECT_NEAR(marks[1], 750, 60);
  EXPECT_NEAR(marks[2], 250, 60);
  EXPECT_EQ(marks[3], 0);
}

TEST(SwitchPort, MarksNeitherControlNorWhatIsNotEcnCapable) {
  OnePort link{{.ecn = EcnRange{}, .classes = kTrimming}};
  link.send(10, 0);
  link.send(10, kControl);
  EXPECT_EQ(link.drain().size(), 20U);
  EXPECT_EQ(link.port.counters().marked, 0U);
}

TEST(SwitchPort, LosesItsShareByChance) {
  OnePort link{{.loss = 0.1}};
  link.send(10'000);
  const std::size_t arrived = link.drain().size();
  EXPECT_NEAR(static_cast<double>(arrived), 9000, 150);
  EXPECT_EQ(link.port.counters().delivered, arrived);
  EXPECT_EQ(link.port.counters().lost, 10'000 - arrived);
}

TEST(SwitchPort, CutLosesWhatLeavesDuringIt) {
  OnePort link{{.delay = 1ms}};
  link.send(5);
  link.port.cut_until(kZero + 3us);
  EXPECT_EQ(link.order(), (Order{0, 3, 4}));
  EXPECT_EQ(link.port.counters().cut, 2U);
}

TEST(SwitchPort, ShorterDelayReordersNothing) {
  OnePort link{{.delay = 1ms}};
  link.send(2);
  link.port.set_delay(1us);
  EXPECT_EQ(link.order(), (Order{0, 1}));
  link.send(1);
  const Time sent = link.now;
  EXPECT_EQ(link.drain().at(0).arrival, sent + 2us);
}

}  // namespace
}  // namespace uet::sim
