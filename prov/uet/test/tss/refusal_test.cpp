// Packets that must not get in: changed, recorded, trimmed, or protected in another way.
#include "test/tss/cluster.hpp"

namespace uet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const core::Config kWithCrc{.security{.crc = true}};

/// The packets that `send` makes, which the network drops.
std::vector<sim::Packet> withhold(Cluster& cluster, auto send) {
  cluster.recording.clear();
  cluster.set_rule(drop([](const sim::Packet&) { return true; }));
  send();
  cluster.network.run_for(20us);
  cluster.set_rule({});
  return cluster.recording;
}

std::uint64_t packets_seen_by_cores(const Cluster& cluster) {
  std::uint64_t count = 0;
  for (const sim::Host* host : cluster.hosts) count += host->counters().rx_packets;
  return count;
}

TEST(Refusal, NoPacketWithABitChangedOrCutShortReachesTheCore) {
  for (const core::Config& config : {keyed(1), kWithCrc}) {
    Cluster cluster;
    sim::Host& sender = cluster.add(config);
    sim::Host& receiver = cluster.add(config);
    EXPECT_TRUE(cluster.transfer(sender, receiver, 8));
    const sim::Packet whole = withhold(cluster, [&] { cluster.send(sender, receiver, pattern(8)); }).at(0);
    sender.crash();
    const std::uint64_t before = receiver.counters().rx_packets;
    for (std::size_t bit = 0; bit < 8 * whole.bytes.size(); ++bit) {
      sim::Packet changed = whole;
      changed.bytes[bit / 8] ^= std::byte{1} << bit % 8;
      cluster.inject(changed);
      changed.bytes.resize(bit / 8);
      cluster.inject(changed);
    }
    sim::Packet moved = whole;
    moved.source.ip = net::Ip::v4({10, 9, 9, 9});
    cluster.inject(moved);
    EXPECT_EQ(receiver.counters().rx_packets, before);
    EXPECT_GT(receiver.counters().rx_unauthentic + receiver.counters().rx_bad_crcs, 8 * whole.bytes.size());
    EXPECT_LE(receiver.warnings().size(), 3U);
    cluster.inject(whole);
    EXPECT_EQ(receiver.counters().rx_packets, before + 1);
  }
}

TEST(Refusal, AGreetingThatIsChangedOrTurnedOnAnotherHostIsNotAnswered) {
  KeyedPair pair;
  const sim::Host& third = pair.add(keyed(7));
  const sim::Packet question = withhold(pair, [&] { pair.send(pair.sender, pair.receiver, pattern(8)); }).at(0);
  pair.sender.crash();
  for (std::size_t bit = 0; bit < 8 * question.bytes.size(); ++bit) {
    sim::Packet changed = question;
    changed.bytes[bit / 8] ^= std::byte{1} << bit % 8;
    pair.inject(changed);
  }
  pair.inject({question.source, third.address(), question.bytes});
  pair.inject({third.address(), question.destination, question.bytes});
  EXPECT_EQ(pair.recording.size(), 1U);
  pair.inject(question);
  EXPECT_EQ(pair.recording.size(), 2U);
}

TEST(Refusal, ARecordingDeliversNothingNowLaterOrAfterARestart) {
  for (const core::Delivery delivery : {core::Delivery::kSprayed, core::Delivery::kDatagram}) {
    KeyedPair pair{{}, {.delivery = delivery}};
    EXPECT_TRUE(pair.transfer(1000));
    pair.network.run_for(2s);
    const std::vector<sim::Packet> recording = pair.recording;
    const auto play = [&] {
      const std::uint64_t before = packets_seen_by_cores(pair);
      for (const sim::Packet& packet : recording) {
        pair.inject(packet);
        pair.inject({packet.destination, packet.source, packet.bytes});
        pair.network.run_for(1ms);
      }
      EXPECT_EQ(packets_seen_by_cores(pair), before);
    };
    play();
    EXPECT_GT(pair.receiver.counters().rx_replays, 0U);
    pair.expect_idle_without_state();
    play();
    pair.receiver.restart();
    play();
    EXPECT_EQ(pair.receiver.counters().tss_sessions_opened, 1U) << "the recorded question was answered";
    EXPECT_TRUE(pair.transfer(8));
  }
}

/// The copy is new to the replay window, and PDS has forgotten the PDC that it would open again.
TEST(Refusal, AnOpeningThatWasKeptBackIsNotDeliveredASecondTime) {
  KeyedPair pair;
  EXPECT_TRUE(pair.transfer(8));
  pair.network.run_for(2s);
  const Buffer& received = pair.receive(pair.receiver, 8);
  const sim::Packet opening = withhold(pair, [&] { pair.send(pair.sender, pair.receiver, pattern(8)); }).at(0);
  EXPECT_EQ(pair.ending(pair.receiver, received), ses::Status::kOk);
  for (int i = 0; i < 10; ++i) {
    pair.network.run_for(10s);
    EXPECT_TRUE(pair.transfer(8));
  }
  pair.inject(opening);
  EXPECT_EQ(pair.receiver.counters().tss_sessions_opened, 1U);
  EXPECT_EQ(pair.receiver.counters().rx_replays, 1U);
  EXPECT_EQ(pair.receiver.counters().unexpected_messages, 0U);
}

TEST(Refusal, ADatagramComesFromItsSendersNameWhateverItsSourcePort) {
  KeyedPair pair{{}, {.delivery = core::Delivery::kDatagram}};
  EXPECT_TRUE(pair.transfer(8));
  const Buffer& received = pair.receive(pair.receiver, 8);
  sim::Packet datagram = withhold(pair, [&] { pair.send(pair.sender, pair.receiver, pattern(8)); }).at(0);
  datagram.source.port = 9;
  pair.inject(datagram);
  EXPECT_EQ(received, pattern(8));
  EXPECT_EQ(pair.receiver.completions().back().peer, pair.sender.address());
}

TEST(Refusal, ATrimmedPacketIsSentAgainAtOnce) {
  for (const core::Config& config : {keyed(1), kWithCrc}) {
    Cluster cluster;
    sim::Host& sender = cluster.add(config);
    sim::Host& receiver = cluster.add(config);
    int count = 0;
    cluster.set_rule([&](sim::Packet packet) {
      if (packet.bytes.size() < 1000 || count++ % 5 != 0) return sim::Treatment{};
      packet.bytes.resize(config.security.keys ? wire::Tss::kSize + wire::Request::kSize : wire::Request::kSize);
      packet.trim = net::Trim::kInFabric;
      receiver.on_packet(std::move(packet));
      return sim::Treatment{.drop = true};
    });
    EXPECT_TRUE(cluster.transfer(sender, receiver, 100 * kKiB));
    EXPECT_EQ(receiver.counters().trims_received, cluster.network.tally().dropped);
    EXPECT_GT(sender.counters().lost_by_trim, 10U);
    EXPECT_EQ(sender.counters().lost_by_timeout, 0U);
  }
}

TEST(Refusal, AnyPacketThatClaimsToBeTrimmedOnlyDrawsANack) {
  KeyedPair pair;
  EXPECT_TRUE(pair.transfer(8));
  const Buffer& received = pair.receive(pair.receiver, 8);
  const sim::Packet whole = withhold(pair, [&] { pair.send(pair.sender, pair.receiver, pattern(8)); }).at(0);
  const std::uint64_t before = pair.receiver.counters().rx_packets;
  pair.sender.freeze(5ms);
  for (std::size_t bit = 0; bit < 8 * whole.bytes.size(); ++bit) {
    sim::Packet changed = whole;
    changed.trim = net::Trim::kLastHop;
    changed.bytes[bit / 8] ^= std::byte{1} << bit % 8;
    pair.inject(changed);
  }
  EXPECT_GT(pair.receiver.counters().trims_received, 0U);
  EXPECT_EQ(pair.receiver.counters().rx_packets, before);
  EXPECT_EQ(pair.ending(pair.receiver, received), ses::Status::kOk);
  EXPECT_EQ(received, pattern(8));
  EXPECT_TRUE(pair.transfer(8));
  EXPECT_EQ(pair.sender.counters().peer_failures, 0U);
}

TEST(Refusal, APeerWhoseProtectionDiffersIsNamedOnceAndDeliversNothing) {
  const core::Config other_key = keyed(std::make_shared<SeededKeys>(2, 1));
  const std::vector<std::tuple<core::Config, core::Config, std::string>> cases{
      {keyed(1), {}, "it has FI_UET_KEY_FILE set"},   {keyed(1), kWithCrc, "it has FI_UET_KEY_FILE set"},
      {{}, keyed(1), "it sends without a key"},       {kWithCrc, keyed(1), "it sends without a key"},
      {other_key, keyed(1), "its key is not in our"}, {kWithCrc, {}, "it has FI_UET_CRC on"},
      {{}, kWithCrc, "we have FI_UET_CRC on"}};
  for (const auto& [senders, receivers, complaint] : cases) {
    Cluster cluster;
    sim::Host& sender = cluster.add(senders);
    sim::Host& receiver = cluster.add(receivers);
    EXPECT_FALSE(cluster.transfer(sender, receiver, 5000, 10s));
    EXPECT_THAT(receiver.warnings(), ElementsAre(HasSubstr(complaint)));
    EXPECT_GT(receiver.counters().rx_other_protection, 1U);
    EXPECT_EQ(receiver.counters().pdcs_opened, 0U);
  }
}

}  // namespace
}  // namespace uet::test
