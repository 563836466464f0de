#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

class Progress : public EitherFamilyPair {
 protected:
  void inject_numbers(std::size_t count, std::uint64_t flags) {
    for (std::size_t i = 0; i < count; ++i) sender.send(to, pattern(8, i), 1, FI_INJECT | flags);
  }

  void expect_numbers(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) ASSERT_EQ(receiver.take(8, 1), pattern(8, i));
  }
};
UET_FOR_EACH_FAMILY(Progress);

TEST_P(Progress, GatheredSendsLeaveThoughTheSenderNeverPolls) {
  inject_numbers(40, FI_MORE);
  expect_numbers(40);
}

TEST_P(Progress, SmallMessagesShareTheirPackets) {
  inject_numbers(1000, FI_MORE);
  expect_numbers(1000);
  EXPECT_LT(sender.counter("tx_packets"), 1000U);
}

TEST_P(Progress, APeerThatNeverPollsStillReceivesAndAcknowledges) {
  const Buffer sent = pattern(8 * kMiB);
  Buffer received(sent.size());
  receiver.receive(received, 1);
  sender.send(to, sent, 1, FI_DELIVERY_COMPLETE);
  sender.next_success();
  receiver.next_success();
  EXPECT_EQ(received, sent);
}

TEST_P(Progress, ClosingDeliversWhatWasInjected) {
  inject_numbers(1000, FI_MORE);
  sender.endpoint.reset();
  expect_numbers(1000);
}

TEST_P(Progress, ClosingDropsOpenOperationsWithoutEntries) {
  Buffer buffer(8);
  sender.receive(buffer, 1);
  sender.send(to, buffer, 1, FI_MATCH_COMPLETE);
  receiver.wait_for_counter("unexpected_messages", 1);
  sender.endpoint.reset();
  EXPECT_TRUE(sender.has_no_entry());
}

TEST_P(Progress, ClosingGivesUpOnASilentPeer) {
  set("FI_UET_LINGER", "50ms");
  set("FI_UET_PEER_TIMEOUT", "24h");
  const FileDescriptor silent = bind_udp(address(GetParam(), 5000));
  Node node{options()};
  check(fi_inject(node.ep(), nullptr, 0, insert(node.av, address(GetParam(), 5000))));
  node.endpoint.reset();
  EXPECT_TRUE(node.has_no_entry());
}

TEST_P(Progress, IdleConnectionsCloseAndReopenWithData) {
  set("FI_UET_IDLE_TIMEOUT", "20ms");
  Pair pair{options()};
  for (const std::size_t size : {std::size_t{8}, kMiB, std::size_t{8}}) {
    const std::uint64_t opened = pair.sender.counter("pdcs_opened");
    pair.transfer(size);
    EXPECT_GT(pair.sender.counter("pdcs_opened"), opened);
    wait_until([&] { return pair.sender.counter("open_pdcs") + pair.receiver.counter("open_pdcs") == 0; });
  }
  EXPECT_EQ(pair.receiver.counter("unexpected_messages"), 0U);
}

TEST_P(Progress, APeerMayRestartAtTheSameAddress) {
  for (int life = 0; life < 3; ++life) {
    Node peer{{.host = GetParam(), .service = "5000"}};
    const Buffer sent = pattern(8, life);
    peer.send(peer.insert(receiver), sent, 1);
    EXPECT_EQ(receiver.take(8, 1), sent);
    sender.send(sender.insert(peer), sent, 1, FI_DELIVERY_COMPLETE);
    sender.next_success();
  }
}

}  // namespace
}  // namespace uet::test
