// Slow and dead paths are avoided in both directions, and taken again once they are well.
#include "test/sim/fixture.hpp"

namespace uet::test {
namespace {

/// Counts the share of some packets that take path 1, which can be made to misbehave for them.
class SickPath : public testing::Test, public Pair {
 protected:
  SickPath() : Pair{{.delay = 100us}} {}

  /// Over `time` of transfers, one after another.
  double share(bool (*watched)(const sim::Packet&), sim::Treatment treatment, std::size_t size, Duration time) {
    double on_path = 0;
    double all = 0;
    network.set_rule([&](const sim::Packet& packet) {
      if (!watched(packet)) return sim::Treatment{};
      ++all;
      if (network.path_of(packet) != 1) return sim::Treatment{};
      ++on_path;
      return treatment;
    });
    for (const Time end = network.now() + time; network.now() < end; network.run_for(500us)) {
      EXPECT_TRUE(transfer(size));
    }
    network.set_rule({});
    EXPECT_GT(on_path, 0);
    return on_path / all;
  }
};

TEST_F(SickPath, RequestsAvoidADeadOneAndReturn) {
  share(is_request, {.drop = true}, 200 * kKiB, 200ms);
  EXPECT_LT(share(is_request, {.drop = true}, 200 * kKiB, 200ms), 0.01);
  share(is_request, {}, 200 * kKiB, 250ms);
  EXPECT_GT(share(is_request, {}, 200 * kKiB, 50ms), 0.15);
}

TEST_F(SickPath, RequestsAvoidASlowOne) { EXPECT_LT(share(is_request, {.delay = 700us}, 1 * kMiB, 50ms), 0.1); }

TEST_F(SickPath, RequestsAvoidOneThatMarks) {
  EXPECT_LT(share(is_request, {.mark = true}, 8 * kMiB, 50ms), 0.2);
  EXPECT_GT(sender.counters().marks_received, 0U);
}

TEST_F(SickPath, AcksAvoidADeadOneAndReturn) {
  EXPECT_LT(share(is_ack, {.drop = true}, 8, 200ms), 0.08);
  share(is_ack, {}, 8, 100ms);
  EXPECT_GT(share(is_ack, {}, 8, 50ms), 0.2);
}

TEST_F(SickPath, AcksAvoidASlowOne) { EXPECT_LT(share(is_ack, {.delay = 5ms}, 8, 200ms), 0.08); }

TEST(Probes, QueueWithTheDataThatTheyAskAbout) {
  Pair pair;
  ASSERT_TRUE(pair.transfer(10));
  const sim::Network::Rule lose_one = drop(is_request, 1);
  pair.network.set_rule([&](const sim::Packet& packet) {
    const bool with_data = is_request(packet) || is_control(packet, wire::ControlType::kProbe);
    EXPECT_EQ(packet.traffic_class, with_data ? net::TrafficClass::kData : net::TrafficClass::kControl);
    return lose_one(packet);
  });
  EXPECT_TRUE(pair.transfer(10));
  EXPECT_EQ(pair.sender.counters().lost_by_probe, 1U);
}

}  // namespace
}  // namespace uet::test
