// A peer that has gone is found quickly, one that is only silent is not, and a timeout names its cause.
#include "test/sim/fixture.hpp"

namespace uet::test {
namespace {

using ses::Access;
using ses::Completes;
using ses::Status;

struct DeadPeer : testing::Test, RegionPair {
  DeadPeer() { network.set_icmp(true); }

  /// Answers each of the sender's packets with an ICMP error, after `tamper` has had the quote.
  void forge_refusals(net::Refusal::Cause cause, const std::function<void(sim::Packet&)>& tamper, bool drops) {
    network.set_rule([=, this](const sim::Packet& packet) {
      if (packet.destination != receiver.address()) return sim::Treatment{};
      sim::Packet quoted = packet;
      tamper(quoted);
      sender.on_refusal(quoted, cause);
      ++forged;
      return sim::Treatment{.drop = drops};
    });
  }

  int forged = 0;
};

TEST_F(DeadPeer, FailsWhatIsUnderWayWithinASecondAndSparesOtherPeers) {
  sim::Host& other = network.add_host();
  ASSERT_TRUE(transfer(10));
  const Buffer& waiting = send(sender, other, 10, 1, Completes::kWhenMatched);
  receiver.crash();
  const std::array doomed{&send(10), &send(1 * kMiB), &access(Access::kRead, 100), &access(Access::kWrite, 8)};
  network.run_for(1s);
  for (const Buffer* each : doomed) EXPECT_TRUE(ended(*each, Status::kPeerGone));
  receive(other, 10, 1);
  EXPECT_TRUE(ends(waiting, 1ms));
}

TEST_F(DeadPeer, FailsADeferredSendWheneverItDies) {
  for (const Duration wait : {1ms, 390ms, 410ms, 3333ms}) {
    const Buffer& sent = send(10, 0, Completes::kWhenMatched);
    network.run_for(wait);
    receiver.crash();
    EXPECT_TRUE(ends(sent, 1s, Status::kPeerGone));
    receiver.restart();
  }
}

TEST_F(DeadPeer, FailsAHalfReceivedMessage) {
  const Buffer& received = receive(8 * kMiB);
  send(8 * kMiB);
  sender.crash();
  EXPECT_TRUE(ends(received, 1s, Status::kPeerGone));
  expect_no_state(receiver);
}

TEST_F(DeadPeer, FailsAnIdempotentAccess) {
  expose({.readable = true, .idempotent = true});
  ASSERT_TRUE(ends(access(Access::kRead, 8, {.idempotent = true}), 1ms));
  receiver.crash();
  EXPECT_TRUE(ends(access(Access::kRead, 8, {.idempotent = true}), 1s, Status::kPeerGone));
}

TEST_F(DeadPeer, IsKnownLongAfterItsPdcsHaveClosed) {
  ASSERT_TRUE(transfer(10));
  expect_idle_without_state();
  receiver.crash();
  EXPECT_TRUE(ends(send(10), 1s, Status::kPeerGone));
  receiver.restart();
  EXPECT_TRUE(transfer(10));
}

TEST_F(DeadPeer, ThatWasIdleIsForgottenInSeconds) {
  ASSERT_TRUE(transfer(10));
  sender.crash();
  network.run_for(3s);
  expect_no_state(receiver);
  EXPECT_TRUE(receiver.warnings().empty());
}

TEST_F(DeadPeer, ThatWasNeverHeardIsWaitedForAndNamed) {
  receiver.crash();
  const Buffer& sent = send(10);
  network.run_for(59s);
  EXPECT_TRUE(endings(sent).empty());
  EXPECT_EQ(sender.warnings(), std::vector<std::string>{ses::cause_of(Status::kNoListener)});
  EXPECT_TRUE(ends(sent, 2s, Status::kNoListener));
}

TEST_F(DeadPeer, ThatStartedLateIsNotFailedByTheErrorsFromBefore) {
  receiver.crash();
  const Buffer& sent = send(10, 0, Completes::kWhenMatched);
  network.run_for(20ms);
  receiver.restart();
  ASSERT_TRUE(network.run_until([&] { return sender.counters().sends_deferred > 0; }, 20ms));
  receiver.freeze(20s);
  network.run_for(20s);
  receive(10);
  EXPECT_TRUE(ends(sent, 1s));
}

TEST_F(DeadPeer, IsNotOneThatAnswersDespiteForgedErrors) {
  forge_refusals(net::Refusal::Cause::kClosedPort, [](sim::Packet&) {}, false);
  const Buffer& sent = send(10, 0, Completes::kWhenMatched);
  network.run_for(10s);
  receiver.freeze(300ms);
  network.run_for(10s);
  receive(10);
  EXPECT_TRUE(ends(sent, 1s));
  EXPECT_GT(forged, 40);
}

TEST_F(DeadPeer, IsNotAStoppedOneWhoseErrorsQuoteAnotherPdc) {
  ASSERT_TRUE(transfer(10));
  forge_refusals(
      net::Refusal::Cause::kClosedPort, [](sim::Packet& quoted) { quoted.bytes[11] ^= std::byte{1}; }, false);
  receiver.freeze(20s);
  EXPECT_TRUE(transfer(10, 21s));
  EXPECT_GT(forged, 40);
}

TEST_F(DeadPeer, BehindADeadRouteIsWaitedForAndNamed) {
  ASSERT_TRUE(transfer(10));
  forge_refusals(net::Refusal::Cause::kNoWay, [](sim::Packet&) {}, true);
  const Buffer& sent = send(10);
  network.run_for(59s);
  EXPECT_TRUE(endings(sent).empty());
  EXPECT_TRUE(ends(sent, 2s, Status::kUnreachable));
}

TEST_F(DeadPeer, IsToldFromAPathThatDropsLargePackets) {
  network.set_rule(drop([](const sim::Packet& packet) { return packet.size() > 1000; }));
  EXPECT_TRUE(ends(send(100 * kKiB), 61s, Status::kLargePacketsLost));
  EXPECT_TRUE(transfer(10));
}

TEST_F(DeadPeer, IsToldFromASwitchThatTrimsEverythingLarge) {
  network.set_rule([](const sim::Packet& packet) {
    return sim::Treatment{.trim = packet.size() > 1000 ? net::Trim::kInFabric : net::Trim::kNone, .delay = 20ms};
  });
  EXPECT_TRUE(ends(send(2000), 61s, Status::kLargePacketsLost));
  EXPECT_GT(sender.counters().lost_by_trim, 100U);
}

TEST_F(DeadPeer, AnIdempotentWriteThatNeverArrivesEndsThoughOthersDo) {
  expose({.writable = true, .idempotent = true});
  network.set_rule(drop([](const sim::Packet& packet) { return packet.size() > 1000; }));
  const Buffer& large = access(Access::kWrite, 1200, {.idempotent = true});
  for (int i = 0; i < 5; ++i) {
    network.run_for(10s);
    EXPECT_TRUE(ends(access(Access::kWrite, 8, {.idempotent = true}), 1ms));
  }
  EXPECT_TRUE(ends(large, 11s, Status::kLargePacketsLost));
}

TEST_F(DeadPeer, IsNotOneThatWasSuspendedWithUsDuringAnIdempotentRead) {
  expose({.readable = true, .idempotent = true});
  network.set_rule(drop([](const sim::Packet&) { return true; }, 1));
  const Buffer& read = access(Access::kRead, 8, {.idempotent = true});
  sender.freeze(100s);
  receiver.freeze(100s);
  EXPECT_TRUE(ends(read, 101s));
}

TEST_F(DeadPeer, ThatRestartsHasNothingOfItsFormerLifeDelivered) {
  network.set_icmp(false);
  ASSERT_TRUE(transfer(10));
  network.set_rule([](const sim::Packet& packet) {
    return sim::Treatment{.delay = is_request(packet) && !starts_message(packet) ? 100ms : 0ms};
  });
  const Buffer& half = receive(5 * kKiB);
  send(5 * kKiB);
  network.run_for(20us);
  ASSERT_GT(receiver.counters().rx_placed_bytes, 10U);
  sender.restart();
  network.set_rule({});
  EXPECT_TRUE(transfer(5 * kKiB, 10ms));
  EXPECT_TRUE(ended(half, Status::kPeerReset));
  const std::uint64_t placed = receiver.counters().rx_placed_bytes;
  network.run_for(200ms);
  EXPECT_GT(receiver.counters().rx_stray, 0U);
  EXPECT_EQ(receiver.counters().rx_placed_bytes, placed);
}

}  // namespace
}  // namespace uet::test
