#include "cc/nscc.hpp"

#include <gtest/gtest.h>

#include "cc/back_pressure.hpp"

namespace uet::cc {
namespace {

/// A window, and a network that answers each round of packets as it is told to.
struct Sender {
  static constexpr std::size_t kPacket = 4000;

  Sender(const Settings& settings, Duration round_trip) : nscc{settings, kPacket}, base{round_trip} {}

  /// Sends what the window allows, at least one packet, and returns how many that was.
  int fill() {
    int packets = 0;
    for (now += 1ns; packets == 0 || nscc.has_room(now); ++packets) nscc.on_send(kPacket, now);
    sent = now;
    return packets;
  }
  void ack(int packets, Duration delay, Feedback feedback = {}) {
    now = sent + base + delay;
    feedback.size = kPacket;
    feedback.sent = sent;
    feedback.rtt = base + delay;
    for (int i = 0; i < packets; ++i) nscc.on_ack(feedback, now);
  }
  void rounds(int count, Duration delay, const Feedback& feedback = {}) {
    for (int i = 0; i < count; ++i) ack(fill(), delay, feedback);
  }
  double window() const { return static_cast<double>(nscc.window()); }

  Nscc nscc;
  Duration base;
  Time now{1s};
  Time sent;
};

/// UET's reference network: 100 Gb/s over 12 us.
struct ReferenceSender : Sender {
  static constexpr double kMost = 225'000;
  ReferenceSender() : Sender{{.link_rate = 100'000'000'000, .base_rtt = 12us}, 12us} {}
};

TEST(Window, StartsAtFullRateOnAFabricThatIsDescribed) {
  ReferenceSender sender;
  EXPECT_EQ(sender.fill(), 56);
  sender.ack(56, 0us);
  sender.rounds(10, 0us);
  EXPECT_EQ(sender.window(), ReferenceSender::kMost);
}

TEST(Window, OtherwiseDoublesWhileThereIsNoQueue) {
  Sender sender{{}, 6ms};
  const double first = sender.window();
  sender.rounds(4, 0us);
  EXPECT_GE(sender.window(), 16 * first);
}

TEST(Window, DoesNotGrowUnlessItIsUsed) {
  Sender sender{{}, 20us};
  const double first = sender.window();
  for (int i = 0; i < 1000; ++i) {
    sender.nscc.on_send(Sender::kPacket, sender.sent = sender.now);
    sender.ack(1, 0us);
  }
  EXPECT_EQ(sender.window(), first);
}

TEST(Window, IgnoresAFewMarksAndShrinksForManyWithDelay) {
  ReferenceSender sender;
  for (int i = 0; i < 5; ++i) {
    const int packets = sender.fill();
    sender.ack(3, 5us, {.marked = true});
    sender.ack(packets - 3, 5us);
  }
  EXPECT_EQ(sender.window(), ReferenceSender::kMost);
  sender.rounds(5, 30us, {.marked = true});
  EXPECT_LT(sender.window(), ReferenceSender::kMost / 2);
}

TEST(Window, ShrinksForDelayAloneOnlyPastTheLimit) {
  Sender sender{{}, 20us};
  sender.rounds(1, 0us);
  const double before = sender.window();
  sender.rounds(3, 400us);
  EXPECT_GT(sender.window(), before);
  sender.rounds(1, 800us);
  EXPECT_LT(sender.window(), 0.6 * before);
}

TEST(Window, LosesOnlyWhatIsLostWhereThereIsNoQueue) {
  Sender sender{{.max_window = 400'000}, 6ms};
  sender.rounds(4, 0us);
  sender.fill();
  sender.nscc.on_loss(Sender::kPacket, sender.sent, sender.now);
  EXPECT_EQ(sender.window(), 400'000 - Sender::kPacket);
}

TEST(Window, GivesUpItsQueueOnceForAllTheLossesOfARound) {
  Sender sender{{.max_window = 400'000}, 6ms};
  sender.rounds(4, 0us);
  sender.rounds(1, 2ms);
  sender.fill();
  for (int i = 0; i < 2; ++i) sender.nscc.on_loss(Sender::kPacket, sender.sent, sender.now + 1ms);
  EXPECT_NEAR(sender.window(), 400'000 * 6.375 / 8, 1);
}

TEST(Window, AdaptsAtOnceToWhatWasDeliveredWhenDelayIsExtreme) {
  ReferenceSender sender;
  sender.fill();
  sender.ack(1, 0us);
  sender.ack(2, 5us);
  sender.ack(1, 60us, {.marked = true});
  EXPECT_EQ(sender.window(), 3 * Sender::kPacket);
}

TEST(Window, PacesItsPacketsOnceItIsSmallerThanOne) {
  ReferenceSender sender;
  for (int round = 0; round < 8; ++round) {
    for (int packets = sender.fill(); packets > 0; --packets)
      sender.nscc.on_trim(Sender::kPacket, sender.sent, sender.sent + 12us);
    sender.now += 12us;
  }
  EXPECT_EQ(sender.window(), Sender::kPacket / 16);
  EXPECT_FALSE(sender.nscc.has_room(sender.now));
  EXPECT_EQ(sender.nscc.paced_send() - sender.sent, 16 * 12us);
}

TEST(Window, ObeysTheReceiversPenaltyUntilThatIsLifted) {
  ReferenceSender sender;
  sender.rounds(1, 0us, {.penalty = 64});
  EXPECT_NEAR(sender.window(), ReferenceSender::kMost / 2, Sender::kPacket);
  sender.fill();
  sender.ack(1, 0us, {.restore = true});
  EXPECT_EQ(sender.window(), ReferenceSender::kMost);
}

TEST(BackPressure, RisesWithTheBacklogAndForgivesOnlyAPauseThatIsNotRepeated) {
  BackPressure pressure;
  const auto signal_after = [&](double backlog, Time now) {
    pressure.on_arrival(backlog);
    return pressure.take(now);
  };
  EXPECT_EQ(signal_after(0.5, Time{1s}).penalty, 0);
  EXPECT_EQ(signal_after(1, Time{1s}).penalty, 64);
  EXPECT_TRUE(signal_after(0, Time{1s}).restore);
  EXPECT_EQ(signal_after(0.8, Time{1010ms}).penalty, 32);
  EXPECT_FALSE(signal_after(0, Time{1010ms}).restore);
}

TEST(BaseRtt, RisesWhenTheRoundTripDoesNotComeDownWithTheWindow) {
  for (const Duration added : {6000us, 600us, 400us}) {
    Sender sender{{.max_window = 100'000}, 20us};
    sender.rounds(3, 0us);
    while (sender.nscc.base_rtt() == 20us && sender.now < Time{1300ms}) sender.rounds(1, added);
    EXPECT_EQ(sender.nscc.base_rtt(), 20us + added);
  }
}

TEST(BaseRtt, IsDoubtedAfterHeavyLoss) {
  Sender sender{{}, 1ms};
  sender.ack(sender.fill() - 6, 0us);
  for (int i = 0; i < 6; ++i) sender.nscc.on_loss(Sender::kPacket, sender.sent, sender.now);
  EXPECT_EQ(sender.nscc.base_rtt(), 1ms) << "the window is too large for a crowd";
  Sender crowded{{}, 1ms};
  const int packets = crowded.fill();
  crowded.ack(2, 0us);
  for (int i = 2; i < packets; ++i) crowded.nscc.on_loss(Sender::kPacket, crowded.sent, crowded.now);
  EXPECT_LT(crowded.nscc.base_rtt(), 500us);
}

}  // namespace
}  // namespace uet::cc
