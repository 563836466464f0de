#include "fabric/poll_policy.hpp"

#include <gtest/gtest.h>

namespace uet::test {
namespace {

using Duty = fabric::PollPolicy::Duty;

TEST(Polls, OfAStreamOfBlockingSendsLetItGatherUntilOneIsEmpty) {
  fabric::PollPolicy policy;
  const auto send_and_poll = [&](Duration since_read) {
    policy.on_send({}, {});
    return policy.on_poll(true, 1us, since_read);
  };
  for (int send = 0; send < 8; ++send) EXPECT_EQ(send_and_poll(1us).duty, Duty::kFlush);
  EXPECT_EQ(send_and_poll(1us).duty, Duty::kNothing);
  EXPECT_EQ(send_and_poll(1ms).duty, Duty::kReadAndFlush);
  EXPECT_EQ(policy.on_poll(false, 100ns, 1us).duty, Duty::kNothing) << "it only drains the queue";
  EXPECT_EQ(policy.on_poll(false, 100ns, 1us).duty, Duty::kReadAndFlush);
  EXPECT_EQ(send_and_poll(1us).duty, Duty::kFlush);
}

TEST(Polls, ThatDrainTheQueueBeforeAReplySkipTheSocketOnASlowHostToo) {
  fabric::PollPolicy policy;
  policy.on_packets();
  EXPECT_EQ(policy.on_poll(false, 3us, 3us).duty, Duty::kNothing);
  policy.on_packets();
  EXPECT_EQ(policy.on_poll(false, 20us, 20us).duty, Duty::kReadAndFlush);
}

TEST(Polls, ThatSpinDoNotHideHowLongTheirRoundIs) {
  fabric::Absences absences;
  Time now{1s};
  absences.longest_with(10ms, now);
  for (int poll = 0; poll < 1000; ++poll) ASSERT_EQ(absences.longest_with(100ns, now += 100ns), 10ms);
  EXPECT_EQ(absences.longest_with(100ns, now + 50ms), 100ns);
}

TEST(Sends, InALongRunReadTheSocketThemselves) {
  const auto reads_in_a_millisecond = [](Duration gap) {
    fabric::PollPolicy policy;
    int reads = 0;
    Time last_read;
    for (Time now{1s}; now < Time{1001ms}; now += gap) {
      if (!policy.on_send(now, last_read)) continue;
      last_read = now;
      ++reads;
    }
    return reads;
  };
  EXPECT_EQ(reads_in_a_millisecond(10us), 2);
  EXPECT_EQ(reads_in_a_millisecond(200us), 0) << "a program that computes between sends leaves that to the helper";
}

}  // namespace
}  // namespace uet::test
