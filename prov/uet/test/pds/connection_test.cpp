// PDCs open, close and reopen without anything being delivered twice.
#include "test/sim/fixture.hpp"

namespace uet::test {
namespace {

using ses::Completes;
using ses::Status;
using wire::ControlType;

TEST(Connection, DataArrivesOneWayAfterTheFirstPacketLeaves) {
  Pair pair{{.delay = 1ms}};
  const Buffer& received = pair.receive(100);
  const Buffer& sent = pair.send(100);
  EXPECT_TRUE(pair.ends(received, 1ms));
  EXPECT_EQ(received, sent);
}

TEST(Connection, AnySynPacketOpensThePdc) {
  Pair pair;
  pair.network.set_rule(drop(is_syn, 3));
  pair.receive(8 * kKiB);
  pair.send(8 * kKiB);
  pair.network.run_for(pair.network.options().delay);
  EXPECT_EQ(pair.network.tally().dropped, 3U);
  EXPECT_EQ(pair.receiver.counters().open_pdcs, 1U);
  EXPECT_GT(pair.receiver.counters().rx_placed_bytes, 0U);
  pair.expect_idle_without_state();
  EXPECT_EQ(pair.buffers[0], pair.buffers[1]);
}

TEST(Connection, IdlePdcsCloseAndReopenWithData) {
  Pair pair;
  for (std::uint64_t round = 1; round <= 3; ++round) {
    EXPECT_TRUE(pair.transfer(10));
    EXPECT_EQ(pair.receiver.counters().pdcs_opened, round);
    pair.network.run_for(core::Config{}.idle_timeout + 1ms);
    expect_no_state(pair.sender);
    expect_no_state(pair.receiver);
  }
}

TEST(Connection, ASynThatOutlivesItsPdcIsNotDeliveredAgain) {
  Pair pair;
  pair.network.set_rule([](const sim::Packet& packet) {
    return sim::Treatment{.duplicate = is_syn(packet) ? std::optional<Duration>{20s} : std::nullopt};
  });
  EXPECT_TRUE(pair.transfer(10));
  const Buffer& second = pair.receive(10);
  pair.expect_idle_without_state();
  EXPECT_EQ(pair.network.tally().duplicated, 1U);
  EXPECT_EQ(pair.receiver.counters().rx_stray, 1U);
  EXPECT_TRUE(pair.endings(second).empty());
}

TEST(Connection, PsnsWrapUnderLossAndDuplication) {
  Pair pair{{.loss = 0.1, .duplication = 0.2, .near_wrap = true}};
  bool before_wrap = false;
  bool after_wrap = false;
  pair.network.set_rule([&](const sim::Packet& packet) {
    if (is_request(packet)) {
      (header_of<wire::Request>(packet)[wire::Request::kPsn].value() > INT32_MAX ? before_wrap : after_wrap) = true;
    }
    return sim::Treatment{};
  });
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(pair.transfer(i % 2 == 0 ? 10 : 5000));
  EXPECT_TRUE(before_wrap && after_wrap);
  EXPECT_GT(pair.receiver.counters().rx_duplicates, 0U);
  pair.expect_idle_without_state();
}

TEST(Connection, OrderOutlivesAPdc) {
  Pair pair{{}, {.idle_timeout = 1ms}};
  EXPECT_TRUE(pair.transfer(50 * kKiB));
  for (int i = 0; i < 10; ++i) {
    EXPECT_TRUE(pair.transfer(10));
    pair.network.run_for(500us);
  }
  EXPECT_EQ(pair.receiver.counters().open_pdcs, 1U);
  EXPECT_TRUE(pair.transfer(50 * kKiB));
  EXPECT_EQ(pair.receiver.counters().pdcs_opened, 3U);
}

TEST(Connection, ATargetWhoseCloseNeverComesIsFreedAllTheSame) {
  Pair pair;
  pair.network.set_rule(drop([](const sim::Packet& packet) { return is_control(packet, ControlType::kClose); }));
  EXPECT_TRUE(pair.transfer(10));
  pair.expect_idle_without_state();
  EXPECT_GT(pair.network.tally().dropped, 1U);
}

TEST(Connection, APeerThatStartsLateIsReached) {
  Pair pair;
  pair.receiver.crash();
  const Buffer& sent = pair.send(10);
  pair.network.run_for(20s);
  pair.receiver.restart();
  const Buffer& received = pair.receive(10);
  EXPECT_TRUE(pair.ends(sent, 2s));
  EXPECT_EQ(received, sent);
}

TEST(Connection, ARestartedPeerGetsWhatItsFormerLifeNeverTook) {
  Pair pair;
  EXPECT_TRUE(pair.transfer(10));
  EXPECT_TRUE(pair.transfer(50 * kKiB));
  pair.receiver.restart();
  const Buffer& large = pair.send(50 * kKiB);
  const Buffer& small = pair.send(10);
  const Buffer& first = pair.receive(large.size());
  const Buffer& second = pair.receive(small.size());
  EXPECT_TRUE(pair.ends(large, 20ms));
  EXPECT_TRUE(pair.ends(small, 20ms));
  EXPECT_GT(pair.sender.counters().nacks_received, 0U);
  EXPECT_EQ(first, large);
  EXPECT_EQ(second, small);
}

TEST(Connection, ARestartInMidMessageFailsThatMessageOnly) {
  Pair pair;
  pair.receive(8 * kMiB);
  const Buffer& sent = pair.send(8 * kMiB);
  pair.network.run_for(17us);
  ASSERT_GT(pair.receiver.counters().rx_placed_bytes, 0U);
  pair.receiver.restart();
  EXPECT_TRUE(pair.ends(sent, 1s, Status::kPeerReset));
  EXPECT_TRUE(pair.transfer(50 * kKiB));
}

TEST(Connection, APeerThatDroppedThePdcIsNotSentItsPacketsAgain) {
  sim::Network network{{}};
  sim::Host& sender = network.add_host();
  const sim::Host& impatient = network.add_host({.peer_timeout = 2s});
  ASSERT_TRUE(sender.post({.to = impatient.address()}));
  network.run_for(1ms);
  network.set_rule(drop(is_ack));
  ASSERT_TRUE(sender.post({.to = impatient.address()}));
  network.run_for(50us);
  network.set_rule(drop([](const sim::Packet&) { return true; }));
  network.run_for(5s);
  network.set_rule({});
  ASSERT_TRUE(network.run_until_idle(1min));
  EXPECT_EQ(impatient.counters().unexpected_messages, 2U);
  EXPECT_EQ(sender.lost_sends(), std::vector{Status::kPeerReset});
}

TEST(Connection, ADeadPeerFailsEveryKindOfWaitOnce) {
  Pair pair;
  const Buffer& deferred = pair.send(10, 1, Completes::kWhenMatched);
  pair.network.run_for(1ms);
  pair.receiver.crash();
  const Buffer& small = pair.send(10);
  const Buffer& large = pair.send(1 * kMiB);
  ASSERT_TRUE(pair.sender.post({.to = pair.receiver.address(), .inject = true}));
  pair.network.run_for(core::Config{}.peer_timeout - 1s);
  EXPECT_EQ(pair.sender.completions().size(), 1U);
  pair.network.run_for(2s);
  for (const Buffer* each : {&deferred, &small, &large}) EXPECT_TRUE(pair.ended(*each, Status::kPeerTimeout));
  EXPECT_EQ(pair.sender.lost_sends(), std::vector{Status::kPeerTimeout});
  EXPECT_EQ(pair.sender.warnings().size(), 2U) << "one after 5 s, and one at the end";
  expect_no_state(pair.sender);
}

TEST(Connection, AHalfReceivedMessageFailsWhenItsSenderDies) {
  Pair pair;
  const Buffer& received = pair.receive(8 * kMiB);
  pair.send(8 * kMiB);
  pair.sender.crash();
  EXPECT_TRUE(pair.ends(received, core::Config{}.peer_timeout + 1s, Status::kPeerTimeout));
  expect_no_state(pair.receiver);
}

TEST(Connection, ADeferredSendWaitsAsLongAsItsPeerLives) {
  Pair pair;
  const Buffer& sent = pair.send(10, 0, Completes::kWhenMatched);
  pair.network.run_for(10min);
  EXPECT_TRUE(pair.endings(sent).empty());
  pair.receiver.crash();
  EXPECT_TRUE(pair.ends(sent, core::Config{}.peer_timeout + 1s, Status::kPeerTimeout));
}

TEST(Connection, AReceiveFailsWhenALivePeerGivesUpOnItsPayload) {
  Pair pair{{}, {.unexpected_bytes = 0, .peer_timeout = 2s}};
  const Buffer& sent = pair.send(10 * kKiB);
  pair.network.run_for(1ms);
  pair.network.set_rule(drop([](const sim::Packet& packet) { return packet.bytes.size() > 1000; }));
  const Buffer& received = pair.receive(10 * kKiB);
  EXPECT_TRUE(pair.ends(sent, 2100ms, Status::kLargePacketsLost));
  EXPECT_TRUE(pair.ends(received, 1s, Status::kPeerReset));
  pair.expect_idle_without_state();
}

TEST(Connection, AJobThatWasSuspendedAsAWholeGoesOn) {
  Pair pair{{}, {.congestion{.max_window = 64 * kKiB}}};
  const Buffer& received = pair.receive(1 * kMiB);
  const Buffer& sent = pair.send(1 * kMiB);
  pair.network.run_for(30us);
  pair.network.set_rule(drop([](const sim::Packet&) { return true; }));
  pair.network.run_for(30us);
  pair.network.set_rule({});
  pair.sender.freeze(1h + 1s);
  pair.receiver.freeze(1h);
  EXPECT_TRUE(pair.ends(sent, 2h));
  EXPECT_EQ(received, sent);
}

TEST(Connection, AStoppedPeerCostsFewPacketsAndNoError) {
  Pair pair;
  EXPECT_TRUE(pair.transfer(1 * kMiB));
  pair.receiver.freeze(20s);
  EXPECT_TRUE(pair.transfer(1 * kMiB, 21s));
  EXPECT_GT(pair.sender.counters().retransmits, 0U);
  EXPECT_LT(pair.sender.counters().retransmits, 100U);
}

}  // namespace
}  // namespace uet::test
