// Each kind of loss is found by the quickest means that can tell it from reordering.
#include <set>

#include "test/sim/fixture.hpp"

namespace uet::test {
namespace {

class Loss : public testing::Test, public Pair {
 protected:
  /// Opens both PDCs, and measures the round trip.
  void SetUp() override { ASSERT_TRUE(transfer(10) && transfer(10 * kKiB)); }
  const Counters& counters() const { return sender.counters(); }
};

TEST_F(Loss, AHoleInABurstIsFoundByItsEntropy) {
  network.set_rule(drop(is_request, 1, 3));
  EXPECT_TRUE(transfer(20 * kKiB, 40us));
  EXPECT_EQ(counters().lost_by_entropy, 1U);
  EXPECT_EQ(counters().retransmits, 1U);
}

TEST_F(Loss, ALostTailIsFoundByAProbe) {
  network.set_rule(drop(is_request, 1));
  EXPECT_TRUE(transfer(10, 250us));
  EXPECT_EQ(counters().lost_by_probe, 1U);
  EXPECT_EQ(counters().retransmits, 1U);
}

TEST_F(Loss, IsFoundSoonerWhileRepliesComeAtOnce) {
  const auto message = [&](sim::Host& from, sim::Host& to) {
    const Buffer& received = receive(to, 8, 0);
    send(from, to, 8, 0, ses::Completes::kWhenReusable);
    from.poll();
    return ends(received, 100us);
  };
  for (int i = 0; i < 50; ++i) ASSERT_TRUE(message(sender, receiver) && message(receiver, sender));
  network.set_rule(drop(is_request, 1));
  EXPECT_TRUE(message(sender, receiver));
  EXPECT_EQ(counters().lost_by_probe, 1U);
}

TEST_F(Loss, IsNotSuspectedWhileItsAckLiesUnread) {
  const std::uint64_t heard = counters().rx_packets;
  sender.freeze(10ms);
  for (int message = 0; message < 3; ++message) {
    const Buffer& received = receive(10);
    send(10);
    network.run_for(3ms);
    ASSERT_TRUE(ended(received));
  }
  ASSERT_EQ(counters().rx_packets, heard);
  EXPECT_EQ(counters().probes_sent, 0U);
  EXPECT_EQ(counters().retransmits, 0U);
}

TEST_F(Loss, ALostAckIsRepairedByAProbeWithNoResend) {
  network.set_rule(drop(is_ack, 1));
  EXPECT_TRUE(transfer(10, 250us));
  EXPECT_EQ(network.tally().dropped, 1U);
  EXPECT_EQ(counters().retransmits, 0U);
}

TEST_F(Loss, LostAcksCauseResendsButOneDelivery) {
  network.set_rule(drop(is_ack, 12));
  EXPECT_TRUE(transfer(10));
  const Buffer& second = receive(10);
  expect_idle_without_state();
  EXPECT_GT(counters().lost_by_timeout, 0U);
  EXPECT_GT(receiver.counters().rx_duplicates, 0U);
  EXPECT_TRUE(endings(second).empty());
}

TEST_F(Loss, ADeadPathInEitherDirectionIsGoneRound) {
  network.set_rule(drop([&](const sim::Packet& packet) { return network.path_of(packet) == 1; }));
  EXPECT_TRUE(transfer(4 * kMiB, 100ms));
  EXPECT_GT(counters().lost_by_timeout, 0U);
}

TEST_F(Loss, AnOutageIsOverstayedByLittle) {
  const Time healed = network.now() + 50ms;
  network.set_rule(drop([&](const sim::Packet&) { return network.now() < healed; }));
  EXPECT_TRUE(transfer(1 * kMiB, 70ms));
  EXPECT_GE(network.now(), healed);
}

TEST_F(Loss, AStoppedPeerDoesNotSlowLaterRecovery) {
  receiver.freeze(5s);
  EXPECT_TRUE(transfer(10, 6s));
  EXPECT_TRUE(transfer(10));
  network.set_rule(drop(is_request, 1));
  EXPECT_TRUE(transfer(10, 1ms));
  EXPECT_EQ(network.tally().dropped, 1U);
}

TEST_F(Loss, ALostGuaranteedResponseIsAskedForAgain) {
  network.set_rule(drop(is_response, 3));
  const Buffer& sent = send(10, 0, ses::Completes::kWhenMatched);
  network.run_for(5ms);
  EXPECT_EQ(network.tally().dropped, 3U);
  EXPECT_EQ(counters().sends_deferred, 1U);
  EXPECT_TRUE(endings(sent).empty());
}

TEST_F(Loss, ALostClearDoesNotPinTheWindow) {
  network.set_rule(drop([](const sim::Packet& packet) { return is_control(packet, wire::ControlType::kClear); }, 1));
  send(10, 1, ses::Completes::kWhenMatched);
  EXPECT_TRUE(transfer(10, 1ms));
  EXPECT_EQ(network.tally().dropped, 1U);
}

TEST(Spraying, UnequalPathsCauseNoResend) {
  Pair pair{{.paths = 8, .path_skew = 100us}};
  std::set<std::uint16_t> ports;
  pair.network.set_rule([&](const sim::Packet& packet) {
    if (is_request(packet)) ports.insert(packet.source.port);
    return sim::Treatment{};
  });
  EXPECT_TRUE(pair.transfer(16 * kMiB));
  EXPECT_EQ(ports.size(), sim::Host::kEntropyCount);
  EXPECT_GT(pair.network.tally().reordered, 1000U);
  EXPECT_EQ(pair.sender.counters().retransmits, 0U);
}

TEST(Acks, AreCoalesced) {
  Pair pair;
  EXPECT_TRUE(pair.transfer(4 * kMiB));
  EXPECT_LT(pair.receiver.counters().acks_sent * 20, pair.sender.counters().tx_packets);
}

TEST(Acks, RideWithTheReply) {
  Pair pair;
  for (int i = 0; i < 100; ++i) {
    sim::Host& from = i % 2 == 0 ? pair.sender : pair.receiver;
    sim::Host& to = i % 2 == 0 ? pair.receiver : pair.sender;
    const Buffer& received = pair.receive(to, 8, 0);
    pair.send(from, to, 8, 0, ses::Completes::kWhenDelivered);
    ASSERT_TRUE(pair.ends(received, pair.network.options().delay));
    from.poll();
  }
  // Each side first shows three times that it replies at once.
  EXPECT_EQ(pair.network.tally().sent, 106U);
  EXPECT_EQ(pair.receiver.counters().acks_bundled, 47U);
}

TEST(Stall, ANeedlessResendIsNotTakenForPathsOfUnequalLength) {
  Pair pair{{.paths = 1}, {.congestion{.max_window = 6000}}};
  ASSERT_TRUE(pair.transfer(100 * kKiB));
  const Duration limit = pair.sender.congestion_towards(pair.receiver).value().delay_limit;
  // The path stands still for longer than a timeout, and then delivers in order.
  Time next = pair.network.now() + 3ms;
  pair.network.set_rule([&](const sim::Packet& packet) {
    if (packet.destination != pair.receiver.address()) return sim::Treatment{};
    next = std::max(next + 150us, pair.network.now());
    return sim::Treatment{.delay = next - pair.network.now()};
  });
  ASSERT_TRUE(pair.transfer(20 * kKiB));
  EXPECT_GT(pair.receiver.counters().rx_duplicates, 0U);
  EXPECT_EQ(pair.sender.congestion_towards(pair.receiver).value().delay_limit, limit);
}

}  // namespace
}  // namespace uet::test
