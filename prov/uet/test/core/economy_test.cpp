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
      const std::size_t count = 4 * kMiB / size;
      for (std::size_t message = 0; message < count; ++message) pair.receive(size);
      for (std::size_t message = 1; message < count; ++message) pair.send(size);
      EXPECT_TRUE(pair.ends(pair.send(size), 1ms));
      // Each of the first eight messages may end in a burst that is not full.
      EXPECT_LE(pair.bursts() - before, count * size / (54 * kKiB) + 9) << size << " bytes at MTU " << mtu;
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

/// The longest run of requests from one source port while `size` bytes are sent.
std::size_t longest_run_on_one_path(Pair& pair, std::size_t size) {
  std::size_t longest = 0;
  std::size_t run = 0;
  std::uint16_t port = 0;
  pair.network.set_rule([&](const sim::Packet& packet) {
    if (!is_request(packet)) return sim::Treatment{};
    run = packet.size() + (std::exchange(port, packet.source.port) == packet.source.port ? run : 0);
    longest = std::max(longest, run);
    return sim::Treatment{};
  });
  EXPECT_TRUE(pair.transfer(size));
  pair.network.set_rule({});
  return longest;
}

TEST(Bursts, ShareAPathWhereOnlyTheHostsLimitThem) {
  for (const std::size_t mtu : {1500, 9000}) {
    Pair pair{{.mtu = mtu, .delay = 50us}};
    ASSERT_TRUE(pair.transfer(64 * kMiB));
    EXPECT_GT(longest_run_on_one_path(pair, 4 * kMiB), 3 * net::kMaxBurstBytes) << mtu;
    EXPECT_EQ(pair.sender.counters().retransmits, 0U);
  }
}

TEST(Bursts, TakeAPathEachWhileSwitchesMark) {
  Pair pair{{.delay = 50us, .marking = 0.001}};
  ASSERT_TRUE(pair.transfer(16 * kMiB));
  ASSERT_GT(pair.sender.counters().marks_received, 0U);
  const std::uint64_t before = pair.sender.counters().tx_bursts;
  // A port may be picked twice in a row.
  EXPECT_LE(longest_run_on_one_path(pair, 4 * kMiB), 2 * net::kMaxBurstBytes);
  EXPECT_GT(pair.sender.counters().tx_bursts - before, 4 * kMiB / net::kMaxBurstBytes);
}

TEST(FirstContact, TakesOnePacketEachWayForAQuestionAndItsAnswer) {
  Pair pair;
  const Buffer& question = pair.receive(8);
  const Buffer& answer = pair.receive(pair.sender, 8, 0);
  pair.send(8, 0, ses::Completes::kWhenReusable);
  ASSERT_TRUE(pair.ends(question, 1ms));
  pair.network.run_for(2us);
  pair.send(pair.receiver, pair.sender, 8, 0, ses::Completes::kWhenReusable);
  ASSERT_TRUE(pair.ends(answer, 1ms));
  EXPECT_EQ(pair.network.tally().sent, 2U);
  pair.network.run_for(10ms);
  EXPECT_EQ(pair.network.tally().sent, 3U);
}

TEST(FirstContact, ByASmallMessageLeavesTheFlowItsFullPackets) {
  Pair pair{{.mtu = 9000}};
  const Buffer& small = pair.receive(8);
  pair.send(8, 0, ses::Completes::kWhenReusable);
  ASSERT_TRUE(pair.transfer(8 * 8900UL));
  EXPECT_TRUE(pair.ended(small));
  // One more is for a packet's worth of headers.
  EXPECT_LE(pair.sender.counters().tx_packets, 1U + 8 + 1);
}

/// As an application does that takes its peers in turn.
struct SlowRound : WarmPair {
  static constexpr Duration kAbsence = 370us;

  SlowRound() : WarmPair{9000} { visit(40); }

  void visit(int times) {
    for (int turn = 0; turn < times; ++turn) {
      const Buffer& question = receive(8);
      const Buffer& answer = receive(sender, 8, 0);
      send(8, 0, ses::Completes::kWhenReusable);
      ASSERT_TRUE(ends(question, 10ms));
      send(receiver, sender, 8, 0, ses::Completes::kWhenReusable);
      ASSERT_TRUE(ends(answer, 10ms));
      network.run_for(kAbsence);
    }
  }
};

TEST(Acks, RideWithTheNextVisitToTheirPeer) {
  SlowRound round;
  const std::size_t before = round.network.tally().sent;
  round.visit(20);
  EXPECT_EQ(round.network.tally().sent - before, 40U);
}

TEST(Acks, ThatWaitForAVisitLeaveWithoutItBeforeAnyResend) {
  SlowRound round;
  round.network.run_for(10ms);
  EXPECT_EQ(round.receiver.counters().retransmits, 0U);
  EXPECT_EQ(round.receiver.congestion_towards(round.sender).value().in_flight, 0U);
}

TEST(Acks, ThatWaitForAVisitStillLetALostAnswerBeFoundSoonAfter) {
  SlowRound round;
  const auto is_answer = [&](const sim::Packet& packet) {
    return is_request(packet) && packet.destination == round.sender.address();
  };
  round.network.set_rule(drop(is_answer, 1));
  const Time start = round.network.now();
  round.visit(1);
  EXPECT_EQ(round.network.tally().dropped, 1U);
  EXPECT_LT(round.network.now() - start - SlowRound::kAbsence, pds::kLongestAckDelay + 100us);
  EXPECT_EQ(round.receiver.counters().lost_by_timeout, 0U);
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

TEST(Gathering, GoesOnAfterASlowSystemCallButNotAfterAPause) {
  core::SendRhythm rhythm;
  core::GatherPolicy policy;
  Time now{1h};
  const auto sends_at_once = [&] {
    rhythm.on_send(now);
    return policy.sends_at_once(rhythm, false);
  };
  for (int send = 0; send < 20; ++send) EXPECT_EQ(sends_at_once(), send < 2);
  now += 50us;
  rhythm.on_own_work(45us);
  EXPECT_FALSE(sends_at_once());
  now += 50us;
  EXPECT_TRUE(sends_at_once());
}

TEST(Gathering, SparesEightLargeSends) {
  for (const std::size_t size : {32 * kKiB, 64 * kKiB, 100 * kKiB}) {
    Pair pair{{.mtu = 9000, .delay = 50us}};
    ASSERT_TRUE(pair.transfer(64 * kMiB));
    pair.network.run_for(1ms);
    for (int send = 0; send < 8; ++send) {
      const std::uint64_t before = pair.sender.counters().tx_bytes;
      pair.send(size);
      EXPECT_GT(pair.sender.counters().tx_bytes - before, size) << "send " << send;
    }
  }
}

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
