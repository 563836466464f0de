// Each burst costs a system call, so these count bursts.
#include "test/sim/fixture.hpp"

namespace uet::test {
namespace {

/// The window is wide open, and nothing is under way.
struct WarmPair : Pair {
  explicit WarmPair(std::size_t mtu) : Pair{{.mtu = mtu}} {
    EXPECT_TRUE(transfer(16 * kMiB));
    network.run_for(1ms);
  }
  std::uint64_t bursts() const { return sender.counters().tx_bursts; }
};

TEST(Bursts, OfAStreamAreFullWhateverTheMessageSize) {
  for (const std::size_t mtu : {1500, 9000}) {
    for (const std::size_t size : {20 * kKiB, 33 * kKiB, 64 * kKiB, 100 * kKiB}) {
      WarmPair pair{mtu};
      const std::uint64_t before = pair.bursts();
      const std::size_t count = kMiB / size;
      for (std::size_t message = 0; message < count; ++message) pair.receive(size);
      for (std::size_t message = 1; message < count; ++message) pair.send(size);
      EXPECT_TRUE(pair.ends(pair.send(size), 1ms));
      // The first two messages leave at once.
      EXPECT_LE(pair.bursts() - before, count * size / (54 * kKiB) + 3) << size << " bytes at MTU " << mtu;
    }
  }
}

TEST(Bursts, TakeTheAckOfALargeMessageAlongWithItsReply) {
  WarmPair pair{9000};
  const auto exchange = [&](int count) {
    for (int turn = 0; turn < 2 * count; ++turn) {
      sim::Host& from = turn % 2 == 0 ? pair.sender : pair.receiver;
      sim::Host& to = turn % 2 == 0 ? pair.receiver : pair.sender;
      const Buffer& received = pair.receive(to, 32 * kKiB, 0);
      const Buffer& sent = pair.send(from, to, 32 * kKiB, 0, ses::Completes::kWhenDelivered);
      ASSERT_TRUE(pair.ends(received, 1ms));
      EXPECT_EQ(received, sent);
    }
  };
  exchange(10);
  const std::uint64_t before = pair.bursts();
  exchange(10);
  EXPECT_EQ(pair.bursts() - before, 10U);
}

TEST(Acks, DoNotWaitForAnApplicationThatNeverReplies) {
  WarmPair pair{9000};
  for (int message = 0; message < 10; ++message) {
    pair.receive(8);
    EXPECT_TRUE(pair.ends(pair.send(8), 2 * pair.network.options().delay));
  }
}

struct Crowd : Pair {
  static constexpr std::size_t kPeers = 200;

  Crowd() {
    while (peers.size() < kPeers) peers.push_back(&network.add_host());
    send_to_all();
    network.run_for(10ms);
  }
  void send_to_all() {
    for (sim::Host* peer : peers) send(sender, *peer, 8, 0, ses::Completes::kWhenReusable);
  }

  std::vector<sim::Host*> peers;
};

TEST(Gathering, WorksForSendsThatGoRoundManyPeers) {
  Crowd crowd;
  const std::uint64_t before = crowd.sender.counters().tx_bursts;
  for (int round = 0; round < 20; ++round) crowd.send_to_all();
  crowd.network.run_for(1ms);
  EXPECT_EQ(crowd.sender.counters().tx_bursts - before, 2 * Crowd::kPeers);
  for (const sim::Host* peer : crowd.peers) EXPECT_EQ(peer->counters().unexpected_messages, 21U);
}

TEST(Gathering, SparesTwoSendsToEachNeighbour) {
  constexpr std::size_t kNeighbours = 26;
  Crowd crowd;
  crowd.peers.resize(kNeighbours);
  const std::uint64_t before = crowd.sender.counters().tx_packets;
  crowd.send_to_all();
  crowd.send_to_all();
  EXPECT_EQ(crowd.sender.counters().tx_packets - before, 2 * kNeighbours);
}

TEST(Silence, OfManyDeadPeersDoesNotHoldUpTheResendToALiveOne) {
  Crowd crowd;
  ASSERT_TRUE(crowd.transfer(8));
  for (sim::Host* peer : crowd.peers) peer->freeze(1s);
  crowd.send_to_all();
  crowd.network.run_for(20ms);
  for (int loss = 0; loss < 10; ++loss) {
    const auto is_to_live_one = [&](const sim::Packet& packet) {
      return packet.destination == crowd.receiver.address() && is_request(packet);
    };
    crowd.network.set_rule(drop(is_to_live_one, 1));
    EXPECT_TRUE(crowd.transfer(8, 2ms));
  }
  EXPECT_EQ(crowd.network.tally().dropped, 10U);
}

TEST(Silence, OfManyBusyPeersDrawsFewPackets) {
  Crowd crowd;
  for (sim::Host* peer : crowd.peers) peer->freeze(10ms);
  crowd.send_to_all();
  const Counters before = crowd.sender.counters();
  crowd.network.run_for(10ms);
  EXPECT_GT(crowd.sender.counters().probes_sent, before.probes_sent);
  EXPECT_LT(crowd.sender.counters().tx_packets - before.tx_packets, 10ms / 20us);
}

TEST(Silence, OfManyPeersWhosePacketsWereLostEndsSoon) {
  Crowd crowd;
  crowd.network.set_rule(drop(is_request, Crowd::kPeers));
  crowd.send_to_all();
  crowd.network.run_for(10ms);
  EXPECT_EQ(crowd.network.tally().dropped, Crowd::kPeers);
  for (const sim::Host* peer : crowd.peers) EXPECT_EQ(peer->counters().unexpected_messages, 2U);
}

}  // namespace
}  // namespace uet::test
