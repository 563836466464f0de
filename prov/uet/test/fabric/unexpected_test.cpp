#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

class Unexpected : public EitherFamily {
 protected:
  void send_all(Pair& pair, std::size_t count, std::size_t size) {
    for (std::size_t i = 0; i < count; ++i) pair.sender.send(pair.to, sent.emplace_back(pattern(size, i)), 1);
  }

  void expect_all_in_order(Pair& pair) {
    for (const Buffer& buffer : sent) ASSERT_EQ(pair.receiver.take(buffer.size(), 1), buffer);
    for (std::size_t i = 0; i < sent.size(); ++i) pair.sender.next_success();
    EXPECT_EQ(pair.receiver.counter("unexpected_messages"), 0U);
    EXPECT_EQ(pair.receiver.counter("unexpected_bytes"), 0U);
  }

  std::deque<Buffer> sent;
};
UET_FOR_EACH_FAMILY(Unexpected);

TEST_P(Unexpected, MessagesOfAnySizeWaitForTheirReceives) {
  Pair pair{options()};
  for (const std::size_t size : {80 * kMiB, std::size_t{0}, kMiB, std::size_t{1}, 10 * kKiB}) send_all(pair, 1, size);
  pair.receiver.wait_for_counter("unexpected_messages", sent.size());
  expect_all_in_order(pair);
}

TEST_P(Unexpected, PayloadsPastTheCapWaitAtTheSender) {
  set("FI_UET_UNEXPECTED_BYTES", "1MiB");
  Pair pair{options()};
  send_all(pair, 100, 32 * kKiB);
  pair.sender.wait_for_counter("sends_deferred", 100 - 32);
  EXPECT_EQ(pair.receiver.counter("unexpected_bytes"), kMiB);
  expect_all_in_order(pair);
}

TEST_P(Unexpected, DeferredSendsLeaveRoomForOthers) {
  set("FI_UET_UNEXPECTED_BYTES", "0");
  Pair pair{options()};
  send_all(pair, 3 * pair.sender.info->tx_attr->size, 100);
  const Buffer last = pattern(8);
  pair.sender.post([&] { return fi_tinject(pair.sender.ep(), last.data(), last.size(), pair.to, 2); });
  EXPECT_EQ(pair.receiver.take(8, 2), last);
  EXPECT_EQ(pair.receiver.counter("rx_staged_bytes"), 0U);
  expect_all_in_order(pair);
  EXPECT_GE(pair.sender.counter("sends_deferred"), sent.size());
}

TEST_P(Unexpected, PastTheMessageLimitTheSenderWaits) {
  set("FI_UET_UNEXPECTED_MESSAGES", "10");
  Pair pair{options()};
  send_all(pair, 50, 20 * kKiB);
  pair.receiver.wait_for_counter("unexpected_messages", 10);
  expect_all_in_order(pair);
}

TEST_P(Unexpected, APostedMessageIsNeverStaged) {
  Pair pair{options()};
  pair.transfer(8 * kMiB);
  EXPECT_EQ(pair.receiver.counter("rx_placed_bytes"), 8 * kMiB);
  EXPECT_EQ(pair.receiver.counter("rx_staged_bytes"), 0U);
}

}  // namespace
}  // namespace uet::test
