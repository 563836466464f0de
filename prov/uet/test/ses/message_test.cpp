// Placement, order, bundling and unexpected messages.
#include "test/sim/fixture.hpp"

namespace uet::test {
namespace {

using ses::Completes;
using ses::Status;

TEST(Placement, LaterPacketsLandInTheUsersBufferBeforeTheFirst) {
  Pair pair;
  pair.network.set_rule(drop(starts_message));
  const Buffer& received = pair.receive(1 * kMiB);
  const Buffer& sent = pair.send(1 * kMiB);
  pair.network.run_for(100ms);
  constexpr std::size_t kFirstPacket = 1500;
  EXPECT_TRUE(std::equal(sent.begin() + kFirstPacket, sent.end(), received.begin() + kFirstPacket));
  EXPECT_NE(received, sent);
  EXPECT_TRUE(pair.endings(received).empty());

  pair.network.set_rule({});
  EXPECT_TRUE(pair.ends(received, 1s));
  EXPECT_EQ(received, sent);
  EXPECT_EQ(pair.receiver.counters().rx_staged_bytes + pair.receiver.counters().rx_held, 0U);
}

TEST(Placement, PacketSizeFollowsTheMtu) {
  for (const std::size_t mtu : {576, 1500, 9000}) {
    Pair pair{{.mtu = mtu}};
    std::size_t largest = 0;
    pair.network.set_rule([&](const sim::Packet& packet) {
      largest = std::max(largest, packet.bytes.size() + 28);
      return sim::Treatment{};
    });
    EXPECT_TRUE(pair.transfer(4 * kMiB));
    EXPECT_LE(largest, mtu);
    EXPECT_GT(largest, mtu - 32);
  }
}

TEST(Placement, PacketsShrinkInMidMessageWhenTheRouteDoes) {
  Pair pair{{.mtu = 9000}, {.congestion{.max_window = 64 * kKiB}}};
  const Buffer& received = pair.receive(1 * kMiB);
  const Buffer& sent = pair.send(1 * kMiB);
  pair.network.set_mtu(1500);
  const sim::Network::Rule lose_one = drop(is_request, 1);
  std::size_t too_long = 0;
  pair.network.set_rule([&](const sim::Packet& packet) {
    // The loss is what makes the sender look at the route again.
    if (packet.bytes.size() > 1472 && pair.sender.counters().retransmits > 0) ++too_long;
    return lose_one(packet);
  });
  EXPECT_TRUE(pair.ends(sent, 1s));
  EXPECT_EQ(received, sent);
  EXPECT_EQ(too_long, 1U);
}

TEST(Placement, PacketsShrinkEvenIfTheRouteDoesSoWithoutALoss) {
  Pair pair{{.mtu = 9000}};
  EXPECT_TRUE(pair.transfer(1 * kMiB));
  pair.network.set_mtu(1500);
  pair.network.run_for(20ms);
  pair.network.set_rule(drop([](const sim::Packet& packet) { return packet.bytes.size() > 1472; }));
  EXPECT_TRUE(pair.transfer(1 * kMiB));
  EXPECT_EQ(pair.network.tally().dropped, 0U);
}

TEST(Order, AnOvertakingMessageWaitsOnlyIfOrderWasAskedFor) {
  for (const bool ordered : {true, false}) {
    Pair pair{{}, {.ordered = ordered}};
    pair.network.set_rule(drop(is_request, 1));
    const Buffer& first = pair.receive(10);
    pair.receive(10);
    const Buffer& lost = pair.send(10);
    const Buffer& overtaking = pair.send(10);
    pair.expect_idle_without_state();
    EXPECT_EQ(first, ordered ? lost : overtaking);
    EXPECT_EQ(pair.receiver.counters().rx_held, ordered ? 1U : 0U);
  }
}

TEST(Order, ASmallMessageDoesNotWaitForLargeOnesBeforeIt) {
  Pair pair{{}, {.congestion{.max_window = 64 * kKiB}}};
  const Buffer& first = pair.receive(4 * kMiB);
  const Buffer& second = pair.receive(4 * kMiB);
  const Buffer& third = pair.receive(10);
  const Buffer& large = pair.send(4 * kMiB);
  const Buffer& queued = pair.send(4 * kMiB);
  const Buffer& small = pair.send(10);
  EXPECT_TRUE(pair.ends(third, 4 * pair.network.options().delay));
  EXPECT_TRUE(pair.endings(first).empty());
  pair.expect_idle_without_state();
  EXPECT_TRUE(first == large && second == queued && third == small);
}

TEST(Order, WithoutRoomEarlyPacketsAreRefusedAndSentAgain) {
  Pair pair{{}, {.held_bytes = 0}};
  pair.network.set_rule(drop(is_request, 1));
  const Buffer& lost = pair.send(10);
  const Buffer& early = pair.send(10);
  const Buffer& first = pair.receive(10);
  const Buffer& second = pair.receive(10);
  pair.expect_idle_without_state();
  EXPECT_GT(pair.sender.counters().nacks_received, 0U);
  EXPECT_TRUE(first == lost && second == early);
}

TEST(Gathering, TheFirstSendsLeaveAtOnceAndTheRestShareOneBurst) {
  Pair pair;
  for (int i = 0; i < 200; ++i) pair.send(8, 0, Completes::kWhenReusable);
  EXPECT_EQ(pair.sender.counters().tx_bursts, 2U);
  pair.network.run_for(pair.network.options().delay);
  EXPECT_LE(pair.sender.counters().tx_packets, 10U);
  EXPECT_EQ(pair.receiver.counters().unexpected_messages, 200U);
}

TEST(Gathering, AFullQueueRefusesUntilAcksCome) {
  Pair pair{{}, {.send_queue_size = 2}};
  const ses::SendRequest request{.to = pair.receiver.address()};
  EXPECT_TRUE(pair.sender.post(request) && pair.sender.post(request));
  EXPECT_FALSE(pair.sender.post(request));
  EXPECT_EQ(pair.sender.completions().size(), 2U);
  pair.network.run_for(1ms);
  EXPECT_TRUE(pair.sender.post(request));
}

class Unexpected : public testing::TestWithParam<std::size_t> {};

TEST_P(Unexpected, PastTheCapPayloadsWaitAtTheSenderAndAnyCanBeReceived) {
  constexpr std::size_t kCap = 256 * kKiB;
  constexpr std::uint64_t kCount = 400;
  Pair pair{{.loss = 0.02}, {.send_queue_size = 8, .unexpected_bytes = kCap}};
  for (std::uint64_t tag = 0; tag < kCount; ++tag) {
    pair.send(GetParam(), tag, Completes::kWhenReusable);
    ASSERT_TRUE(pair.network.run_until([&] { return pair.receiver.counters().unexpected_messages > tag; }, 1s));
    pair.network.run_for(5ms);
  }
  EXPECT_LE(pair.receiver.counters().unexpected_bytes, kCap);
  EXPECT_GT(pair.sender.counters().sends_deferred, 0U);

  for (std::uint64_t tag = kCount; tag-- > 0;) {
    const Buffer& received = pair.receive(GetParam(), tag);
    ASSERT_TRUE(pair.ends(received, 1s));
    ASSERT_EQ(received, pair.buffers[tag]);
  }
  pair.expect_idle_without_state();
  EXPECT_EQ(pair.sender.completions().size(), kCount);
}

INSTANTIATE_TEST_SUITE_P(Sizes, Unexpected, testing::Values(1000, 10'000, 100'000));

TEST(UnexpectedMessage, ALargeOneStopsAfterAWindow) {
  Pair pair{{}, {.congestion{.max_window = 64 * kKiB}}};
  const Buffer& sent = pair.send(16 * kMiB);
  pair.network.run_for(1s);
  EXPECT_LT(pair.sender.counters().tx_bytes, 256 * kKiB);
  EXPECT_EQ(pair.receiver.counters().rx_staged_bytes, 0U);
  const Buffer& received = pair.receive(16 * kMiB);
  EXPECT_TRUE(pair.ends(sent, 1s));
  EXPECT_EQ(received, sent);
}

TEST(UnexpectedMessage, PastTheHeaderLimitTheSenderWaitsAndTheLogSaysWhy) {
  Pair pair{{}, {.unexpected_messages = 1}};
  pair.send(10, 1);
  const Buffer& second = pair.send(10, 2);
  pair.network.run_for(3min);
  EXPECT_TRUE(pair.endings(second).empty());
  EXPECT_EQ(pair.receiver.warnings().size(), 1U);
  const Buffer& received = pair.receive(10, 2);
  EXPECT_TRUE(pair.ends(second, 100ms));
  EXPECT_EQ(received, second);
}

TEST(UnexpectedMessage, TheHeaderLimitDoesNotKeepOutAPayloadThatIsWaitedFor) {
  Pair pair{{}, {.unexpected_bytes = 0, .unexpected_messages = 2, .held_bytes = 0}};
  for (int i = 0; i < 20; ++i) pair.send(10 * kKiB);
  pair.network.run_for(1s);
  EXPECT_GT(pair.sender.counters().nacks_received, 0U);
  for (std::size_t i = 0; i < 20; ++i) {
    const Buffer& received = pair.receive(10 * kKiB);
    ASSERT_TRUE(pair.ends(received, 5s));
    EXPECT_EQ(received, pair.buffers[i]);
    if (i == 0) {
      pair.network.run_for(1s);
      EXPECT_FALSE(pair.sender.post({.to = pair.receiver.address()}));
    }
  }
}

TEST(UnexpectedMessage, APeekWaitsForTheFirstPacketSinceThatHasTheData) {
  Pair pair;
  pair.network.set_rule(drop(starts_message));
  Buffer sent = pattern(10 * kKiB);
  const iovec piece{sent.data(), sent.size()};
  ASSERT_TRUE(pair.sender.post({.to = pair.receiver.address(), .buffers = {&piece, 1}, .data = 7}));
  const auto peek = [&] {
    pair.network.run_for(10ms);
    pair.receiver.with_inbox([](ses::Inbox& inbox) { inbox.peek({}, ses::Peek::kLeave); });
    return pair.receiver.completions().back();
  };
  EXPECT_EQ(peek().status, Status::kNoMessage);
  EXPECT_EQ(pair.receiver.counters().unexpected_messages, 1U);
  pair.network.set_rule({});
  EXPECT_EQ(peek().data, 7U);
  EXPECT_EQ(peek().length, sent.size());
}

TEST(UnexpectedMessage, ADiscardReleasesItsSender) {
  Pair pair;
  const Buffer& sent = pair.send(8 * kMiB);
  pair.network.run_for(10ms);
  EXPECT_TRUE(pair.endings(sent).empty());
  pair.receiver.with_inbox([](ses::Inbox& inbox) { inbox.peek({.tagged = true}, ses::Peek::kDiscard); });
  EXPECT_TRUE(pair.ends(sent, 1ms));
  EXPECT_EQ(pair.receiver.completions().size(), 1U);
  pair.expect_idle_without_state();
}

TEST(UnexpectedMessage, AReceiveFailsIfThePayloadWentWithItsSender) {
  Pair pair;
  pair.send(8 * kMiB);
  pair.network.run_for(10ms);
  pair.sender.restart();
  EXPECT_TRUE(pair.ends(pair.receive(8 * kMiB), 10ms, Status::kPeerReset));
}

}  // namespace
}  // namespace uet::test
