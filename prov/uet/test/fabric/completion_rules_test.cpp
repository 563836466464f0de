#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

int control_flags(const Node& node, int command, std::uint64_t& flags) {
  return fi_control(&node.ep()->fid, command, &flags);
}

TEST(CompletionRules, SelectiveCompletionReportsOnlyWhatIsFlaggedOrFails) {
  Pair pair{{.bind_flags = FI_SELECTIVE_COMPLETION}};
  const Buffer sent = pattern(8);
  Buffer silent(8);
  Buffer truncated(4);
  pair.receiver.receive(silent, 1);
  pair.receiver.receive(truncated, 1);
  pair.sender.send(pair.to, sent, 1);
  check(fi_tsend(pair.sender.ep(), sent.data(), 8, nullptr, pair.to, 1, nullptr));
  EXPECT_EQ(pair.receiver.next().op_context, &truncated);
  pair.transfer(8);
  EXPECT_EQ(silent, sent);
  EXPECT_TRUE(pair.sender.has_no_entry());
}

TEST(CompletionRules, OpFlagsApplyOnlyToCallsWithoutFlags) {
  Pair pair{{.transmit_flags = FI_COMPLETION, .bind_flags = FI_SELECTIVE_COMPLETION}};
  Node& node = pair.sender;
  const Buffer empty;
  node.send(pair.to, empty, 1);
  check(fi_inject(node.ep(), nullptr, 0, pair.to));
  check(fi_send(node.ep(), nullptr, 0, nullptr, pair.to, &pair));
  EXPECT_EQ(node.next_success().op_context, &pair);

  std::uint64_t flags = FI_TRANSMIT;
  check(control_flags(node, FI_GETOPSFLAG, flags));
  EXPECT_EQ(flags, FI_COMPLETION);
  check(control_flags(node, FI_SETOPSFLAG, flags = FI_TRANSMIT));
  check(fi_send(node.ep(), nullptr, 0, nullptr, pair.to, &pair));
  pair.transfer(8);
  EXPECT_TRUE(node.has_no_entry());

  EXPECT_EQ(control_flags(node, FI_GETOPSFLAG, flags = FI_TRANSMIT | FI_RECV), -FI_EINVAL);
  EXPECT_EQ(control_flags(node, FI_SETOPSFLAG, flags = FI_RECV | FI_INJECT), -FI_EBADFLAGS);
}

TEST(CompletionRules, ABufferIsReusableOnceItsSendCompletes) {
  Pair pair;
  for (const std::size_t size : {std::size_t{8}, 10 * kKiB, kMiB}) {
    Buffer buffer = pattern(size);
    pair.sender.send(pair.to, buffer, 1, FI_INJECT_COMPLETE | FI_MORE);
    pair.sender.next_success();
    std::ranges::fill(buffer, 0);
    EXPECT_EQ(pair.receiver.take(size, 1), pattern(size));
  }
}

TEST(CompletionRules, TransmitAndDeliveryMeanThatThePeerHasIt) {
  Pair pair;
  const Buffer sent = pattern(8);
  std::uint64_t count = 0;
  for (const std::uint64_t level : {FI_TRANSMIT_COMPLETE, FI_DELIVERY_COMPLETE}) {
    pair.sender.send(pair.to, sent, 1, level);
    pair.sender.next_success();
    EXPECT_EQ(pair.receiver.counter("unexpected_messages"), ++count);
  }
}

TEST(CompletionRules, MatchCompleteWaitsForTheReceive) {
  Pair pair;
  for (const std::size_t size : {std::size_t{0}, std::size_t{8}, kMiB}) {
    const Buffer sent = pattern(size);
    pair.sender.send(pair.to, sent, 1, FI_MATCH_COMPLETE | FI_DELIVERY_COMPLETE);
    pair.transfer(100);
    EXPECT_TRUE(pair.sender.has_no_entry());
    EXPECT_EQ(pair.receiver.take(size, 1), sent);
    EXPECT_EQ(pair.sender.next_success().op_context, &sent);
  }
}

class SilentPeer : public testing::Test {
 protected:
  static Options impatient() {
    set("FI_UET_PEER_TIMEOUT", "100ms");
    return {.bind_flags = FI_SELECTIVE_COMPLETION};
  }

  FileDescriptor socket = bind_udp(address("127.0.0.1", 5000));
  Buffer sent = pattern(8);
  Node node{impatient()};
  fi_addr_t to = insert(node.av, address("127.0.0.1", 5000));
};

TEST_F(SilentPeer, FailsASendWithThePeerInterfaceAndCause) {
  node.send(to, sent, 1, FI_TRANSMIT_COMPLETE);
  const Entry entry = node.next();
  EXPECT_EQ(entry.err, FI_ETIMEDOUT);
  EXPECT_EQ(entry.op_context, &sent);
  EXPECT_THAT(entry.text, testing::ContainsRegex("127.0.0.1:5000 on lo: .*FI_UET_PEER_TIMEOUT"));
  EXPECT_EQ(node.counter("peer_failures"), 1U);
}

TEST_F(SilentPeer, FailsAnInjectToo) {
  check(fi_tinject(node.ep(), sent.data(), sent.size(), to, 1));
  const Entry entry = node.next();
  EXPECT_EQ(entry.err, FI_ETIMEDOUT);
  EXPECT_EQ(entry.op_context, nullptr);
  EXPECT_EQ(entry.flags, FI_TAGGED | FI_SEND);
}

TEST_F(SilentPeer, FillsTheQueueAndThenFailsEachAcceptedSendOnce) {
  set("FI_UET_PEER_TIMEOUT", "1s");
  Node patient{{.transmit_flags = FI_TRANSMIT_COMPLETE}};
  const fi_addr_t peer = insert(patient.av, address("127.0.0.1", 5000));
  std::size_t accepted = 0;
  ssize_t result = 0;
  while (accepted < kMiB && (result = fi_send(patient.ep(), nullptr, 0, nullptr, peer, nullptr)) == 0) ++accepted;
  EXPECT_EQ(result, -FI_EAGAIN);
  EXPECT_GE(accepted, patient.info->tx_attr->size);
  for (std::size_t i = 0; i < accepted; ++i) ASSERT_EQ(patient.next().err, FI_ETIMEDOUT);
  EXPECT_TRUE(patient.has_no_entry());
}

}  // namespace
}  // namespace uet::test
