#include "cc/nscc.hpp"

#include <gtest/gtest.h>

#include "cc/path_selector.hpp"

namespace uet::cc {
namespace {

/// UET's reference network, 100 Gb/s over 12 us, for which its scale factors are 1.
class Window : public testing::Test {
 protected:
  static constexpr std::size_t kPacket = 4000;
  static constexpr std::size_t kMax = 225'000;
  static constexpr Duration kRtt = 12us;

  void SetUp() override { ack(false, 0us); }

  void ack(bool marked, Duration delay) {
    nscc.on_send(kPacket);
    nscc.on_ack(kPacket, marked, kRtt + delay, now);
  }
  /// A window's worth of ACKs, over one base round trip.
  void round(bool marked, Duration delay) {
    const auto packets = static_cast<int>(nscc.window() / kPacket);
    for (int i = 0; i < packets; ++i) {
      now += (kRtt + 1us) / packets;
      ack(marked, delay);
    }
  }
  void lose(int packets) {
    for (int i = 0; i < packets; ++i) {
      nscc.on_send(kPacket);
      nscc.on_loss(kPacket);
    }
  }

  Time now{1s};
  Nscc nscc{{kPacket, kMax, kRtt}, now};
};

TEST_F(Window, StartsAtItsCeilingAndLimitsWhatIsInFlight) {
  while (nscc.has_room()) nscc.on_send(kPacket);
  EXPECT_EQ(nscc.in_flight(), kMax / kPacket * kPacket);
}

TEST_F(Window, LosesWhatIsLostButKeepsOnePacket) {
  lose(10);
  EXPECT_EQ(nscc.window(), kMax - 10 * kPacket);
  lose(100);
  EXPECT_EQ(nscc.window(), kPacket);
  EXPECT_TRUE(nscc.has_room());
}

TEST_F(Window, IgnoresMarksWithoutDelayAndShrinksForMarksWithIt) {
  for (int i = 0; i < 5; ++i) round(true, kRtt / 2);
  EXPECT_EQ(nscc.window(), kMax);
  for (int i = 0; i < 5; ++i) round(true, 3 * kRtt);
  EXPECT_LT(nscc.window(), kMax / 2);
}

TEST_F(Window, GrowsByAboutFivePacketsARoundUnderUnmarkedDelay) {
  lose(30);
  const std::size_t before = nscc.window();
  round(false, 2 * kRtt);
  EXPECT_NEAR(static_cast<double>(nscc.window() - before), 5.0 * kPacket, 1.0 * kPacket);
}

TEST_F(Window, GrowsByAQuarterARoundOnceThereIsNoQueue) {
  lose(30);
  round(false, 0us);
  const std::size_t before = nscc.window();
  round(false, 0us);
  round(false, 0us);
  EXPECT_GT(static_cast<double>(nscc.window()), 1.4 * static_cast<double>(before));
}

TEST_F(Window, AdaptsAtOnceToWhatWasDeliveredWhenDelayIsExtreme) {
  ack(true, 0us);
  now += 3 * kRtt;
  ack(true, 5 * kRtt);
  EXPECT_EQ(nscc.window(), 2 * kPacket);
}

TEST(Paths, OneThatTimedOutSitsOutSomeRoundsAndThenReturns) {
  PathSelector paths{4, true, 0};
  paths.on_trouble(net::Entropy{2}, PathSelector::Trouble::kTimeout);
  int picks = 0;
  while (paths.pick(0) != net::Entropy{2}) ASSERT_LT(++picks, 100);
  EXPECT_GE(picks, 3 * 15);
}

}  // namespace
}  // namespace uet::cc
