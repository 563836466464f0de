#include "fabric/poll_policy.hpp"

#include <gtest/gtest.h>

namespace uet::test {
namespace {

using Duty = fabric::PollPolicy::Duty;

TEST(Polls, OfAStreamOfBlockingSendsLetItGatherUntilOneIsEmpty) {
  fabric::PollPolicy policy;
  const auto send_and_poll = [&](Duration since_read) {
    policy.on_send();
    return policy.on_poll(true, 1us, since_read);
  };
  for (int send = 0; send < 8; ++send) EXPECT_EQ(send_and_poll(1us).duty, Duty::kFlush);
  EXPECT_EQ(send_and_poll(1us).duty, Duty::kNothing);
  EXPECT_EQ(send_and_poll(1ms).duty, Duty::kReadAndFlush);
  EXPECT_EQ(policy.on_poll(false, 100ns, 1us).duty, Duty::kNothing) << "it only drains the queue";
  EXPECT_EQ(policy.on_poll(false, 100ns, 1us).duty, Duty::kReadAndFlush);
  EXPECT_EQ(send_and_poll(1us).duty, Duty::kFlush);
}

}  // namespace
}  // namespace uet::test
