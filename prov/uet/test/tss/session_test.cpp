// Encrypted traffic among hosts that follow the protocol.
#include <set>

#include "test/sim/random_setup.hpp"
#include "test/tss/cluster.hpp"
#include "tss/timing.hpp"

namespace uet::test {
namespace {

const core::Config kDatagrams{.delivery = core::Delivery::kDatagram};

TEST(Tss, CostsOneRoundTripAndShowsNothingOfAMessage) {
  KeyedPair pair;
  const Buffer secret(100 * kKiB, std::byte{'s'});
  EXPECT_TRUE(pair.transfer(pair.sender, pair.receiver, secret));
  EXPECT_TRUE(pair.transfer(pair.receiver, pair.sender, 8));
  EXPECT_EQ(std::ranges::count_if(pair.recording, is_greeting), 2);
  EXPECT_EQ(pair.sender.counters().retransmits, 0U);
  for (const sim::Packet& packet : pair.recording) {
    EXPECT_EQ(type_of(packet), wire::PdsType::kTss);
    EXPECT_LE(packet.bytes.size(), 1472U);
    EXPECT_FALSE(shows_secret(packet));
  }
  pair.expect_idle_without_state();
}

TEST(Tss, OpensDespiteLostGreetings) {
  KeyedPair pair;
  pair.set_rule(drop(is_greeting, 5, 1));
  EXPECT_TRUE(pair.transfer(8));
  EXPECT_EQ(pair.network.tally().dropped, 5U);
  EXPECT_EQ(pair.receiver.counters().tss_sessions_opened, 1U);
}

TEST(Tss, AHostReachesItself) {
  KeyedPair pair;
  EXPECT_TRUE(pair.transfer(pair.sender, pair.sender, 100 * kKiB));
  pair.expect_idle_without_state();
}

TEST(Tss, OpeningsThatCrossLeadToNoMoreGreetings) {
  KeyedPair pair;
  pair.receive(pair.sender, 8);
  pair.send(pair.receiver, pair.sender, pattern(8));
  for (int i = 0; i < 20; ++i) {
    EXPECT_TRUE(pair.transfer(8));
    pair.network.run_for(50ms);
  }
  EXPECT_EQ(pair.sender.counters().tss_sessions, 2U);
  EXPECT_EQ(std::ranges::count_if(pair.recording, is_greeting), 4);
}

TEST(Tss, APeerThatStartsLateOrRestartsIsReached) {
  KeyedPair pair;
  pair.receiver.crash();
  const Buffer& sent = pair.send(pair.sender, pair.receiver, pattern(8));
  pair.network.run_for(12s);
  pair.receiver.restart();
  const Buffer& received = pair.receive(pair.receiver, 8);
  EXPECT_EQ(pair.ending(pair.sender, sent, 2s), ses::Status::kOk);
  EXPECT_EQ(received, sent);

  pair.receiver.restart();
  EXPECT_TRUE(pair.transfer(8));
  EXPECT_GT(pair.receiver.counters().rx_stray, 0U);
  pair.sender.restart();
  EXPECT_TRUE(pair.transfer(8));
  pair.expect_idle_without_state();
}

TEST(Tss, APeerThatIsStoppedForAWhileDoesNotFail) {
  KeyedPair pair;
  EXPECT_TRUE(pair.transfer(8));
  pair.receiver.freeze(25s);
  EXPECT_TRUE(pair.transfer(100 * kKiB, 30s));
}

TEST(Tss, KeysChangeAsPacketsAreCountedWhileBothAreOnTheirWay) {
  KeyedPair pair{{.jitter = 100us}, {.security{.rekey_packets = 64}}};
  EXPECT_TRUE(pair.transfer(2 * kMiB));
  EXPECT_GT(pair.network.tally().reordered, 0U);
  EXPECT_GE(pair.sender.counters().tss_rekeys, 2 * kMiB / 1472 / 64);
  EXPECT_EQ(pair.receiver.counters().rx_unauthentic + pair.receiver.counters().rx_replays, 0U);
}

/// Datagrams are never sent again, so each that arrives shows a packet that was not lost.
TEST(Tss, RotationLosesNoPacketWhoeverTakesEachStepFirst) {
  const tss::Key before = counting_key(0);
  const tss::Key after = counting_key(1);
  for (unsigned order = 0; order < 8; ++order) {
    KeyedPair pair{{.path_skew = 2ms}, kDatagrams};
    const auto exchange = [&] {
      for (int i = 0; i < 50; ++i) {
        ASSERT_TRUE(pair.transfer(8));
        ASSERT_TRUE(pair.transfer(pair.receiver, pair.sender, 8));
        pair.network.run_for(40ms);
      }
    };
    exchange();
    unsigned step = 0;
    for (const tss::Keys& file : {tss::Keys{before, after}, tss::Keys{after, before}, tss::Keys{after}}) {
      std::array hosts{pair.sender_keys, pair.receiver_keys};
      if (order >> step++ & 1U) std::ranges::reverse(hosts);
      for (const auto& keys : hosts) {
        keys->file = file;
        exchange();
      }
    }
    EXPECT_EQ(header_of<wire::Tss>(pair.recording.back())[wire::Tss::kKeyId], after.id());
    EXPECT_EQ(pair.sender.counters().tss_sessions_opened, 2U);
    EXPECT_THAT(pair.sender.warnings(), testing::IsEmpty());
    EXPECT_THAT(pair.receiver.warnings(), testing::IsEmpty());
  }
}

TEST(Tss, ARetiredKeyOpensNothingAndEndsItsSessions) {
  KeyedPair pair;
  EXPECT_TRUE(pair.transfer(8));
  pair.receiver_keys->file = {counting_key(1)};
  pair.network.run_for(2s);
  EXPECT_FALSE(pair.transfer(8));
  EXPECT_THAT(pair.receiver.warnings(), testing::ElementsAre(testing::HasSubstr("its key is not in our")));
}

TEST(Tss, AnOldSessionIsReplacedWithoutLoss) {
  KeyedPair pair{{}, kDatagrams};
  for (Duration time{}; time < 5 * tss::kRenewalAge / 2; time += 7s) {
    ASSERT_TRUE(pair.transfer(8));
    pair.network.run_for(7s);
  }
  EXPECT_GE(pair.sender.counters().tss_sessions_opened, 3U);
  EXPECT_LE(pair.sender.counters().tss_sessions_opened, 5U);
  pair.expect_idle_without_state();
}

TEST(Tss, ACloseWaitsForDatagramsThatWaitForTheirSessionButNotForLong) {
  KeyedPair pair{{}, kDatagrams};
  sim::Host& absent = pair.add(keyed(7, kDatagrams));
  absent.crash();
  const Buffer& received = pair.receive(pair.receiver, 8);
  pair.send(pair.sender, pair.receiver, pattern(8));
  pair.send(pair.sender, absent, pattern(8));
  pair.sender.begin_close();
  EXPECT_TRUE(pair.network.run_until([&] { return pair.sender.closed(); }, 1s));
  EXPECT_EQ(received, pattern(8));
}

TEST(Tss, AnIdempotentAccessTravelsAsAnOrdinaryOne) {
  KeyedPair pair;
  const Buffer& memory = pair.expose(pair.receiver, 5000, {.key = 1, .idempotent = true});
  const Buffer& written = pair.access(pair.sender, pair.receiver, {.key = 1, .length = 5000, .idempotent = true});
  EXPECT_EQ(pair.ending(pair.sender, written), ses::Status::kOk);
  EXPECT_EQ(memory, written);
  EXPECT_EQ(pair.sender.counters().idempotent_packets, 0U);
}

TEST(Tss, WithoutRandomnessNothingIsSent) {
  KeyedPair pair;
  pair.sender_keys->broken = true;
  const Buffer& sent = pair.send(pair.sender, pair.receiver, pattern(8));
  pair.network.run_for(100ms);
  EXPECT_GT(pair.sender.counters().tss_errors, 0U);
  EXPECT_EQ(pair.recording.size(), 0U);
  pair.sender_keys->broken = false;
  EXPECT_EQ(pair.ending(pair.sender, sent), ses::Status::kOk);
}

/// Zeros encrypt to the key stream, which comes twice only if a key and a nonce do.
struct KeyStreams {
  void add(const Cluster& cluster) {
    for (const sim::Packet& packet : cluster.recording) {
      if (packet.bytes.size() < kZeros) continue;
      ++count;
      distinct.emplace(packet.bytes.begin() + 200, packet.bytes.begin() + 216);
    }
  }

  static constexpr std::size_t kZeros = 400;
  std::size_t count = 0;
  std::set<Buffer> distinct;
};

/// Jobs are alike in addresses, key, timing and the core's random numbers, and differ only in their salts.
void run_job_of_zeros(std::uint64_t salts, KeyStreams& streams) {
  Cluster job{{.loss = 0.05}};
  const auto keys = std::make_shared<SeededKeys>(salts);
  for (int rank = 0; rank < 3; ++rank) job.add(keyed(keys, {.security{.rekey_packets = 8}}));
  for (int round = 0; round < 12; ++round) {
    if (round % 4 == 1) job.hosts[round % 3]->restart();
    if (round % 4 == 3) ++keys->forks;
    for (sim::Host* from : job.hosts) {
      for (sim::Host* to : job.hosts) job.transfer(*from, *to, Buffer(KeyStreams::kZeros));
    }
  }
  streams.add(job);
}

TEST(Tss, NoNonceRepeatsAcrossRanksResendsRestartsOrJobs) {
  KeyStreams streams;
  for (const std::uint64_t salts : {1, 2, 3}) run_job_of_zeros(salts, streams);
  EXPECT_GT(streams.count, 300U);
  EXPECT_EQ(streams.distinct.size(), streams.count);

  run_job_of_zeros(1, streams);
  EXPECT_LT(streams.distinct.size(), streams.count) << "the test would not see a repeat";
}

TEST(Tss, AForkedChildUsesNoneOfItsParentsSessions) {
  KeyedPair pair;
  EXPECT_TRUE(pair.transfer(8));
  const auto session_of = [](const sim::Packet& packet) { return header_of<wire::Tss>(packet)[wire::Tss::kSession]; };
  const wire::SessionId parents = session_of(pair.recording.at(2));
  pair.recording.clear();
  ++pair.sender_keys->forks;
  EXPECT_TRUE(pair.transfer(8));
  EXPECT_EQ(std::ranges::count(pair.recording, parents, session_of), 0);
}

TEST(Tss, MessagesSurviveAnyNetworkWithEitherProtection) {
  Counters total;
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    SCOPED_TRACE(seed);
    Cluster job{random_network(seed)};
    const core::Config config{.security{.crc = true, .rekey_packets = 16}};
    for (int rank = 0; rank < 3; ++rank) job.add(seed % 3 == 0 ? config : keyed(3 * seed + rank, config));
    auto& random = job.network.random();
    for (int i = 0; i < 20; ++i) {
      sim::Host& from = *job.hosts[random() % 3];
      ASSERT_TRUE(job.transfer(from, *job.hosts[random() % 3], random() % (i % 4 == 0 ? 100 * kKiB : 2000), 30s));
      job.network.run_for(one_of<Duration>(random, {0s, 0s, 20ms, 19s, 25s, 31s}));
    }
    job.expect_idle_without_state();
    for (const sim::Host* host : job.hosts) {
      EXPECT_THAT(host->warnings(), testing::IsEmpty());
      total.rx_replays += host->counters().rx_replays;
      total.retransmits += host->counters().retransmits;
    }
  }
  EXPECT_GT(total.rx_replays, 0U);
  EXPECT_GT(total.retransmits, 0U);
}

}  // namespace
}  // namespace uet::test
