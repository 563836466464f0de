// What <rdma/fi_ext_uet.h> tells of endpoints, peers and paths, and the summary.
#include <set>

#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::vector<fi_uet_peer_counter> peer_counters(const Node& node, int option = FI_UET_OPT_PEER_COUNTERS) {
  std::vector<fi_uet_peer_counter> entries(1024);
  std::size_t size = std::span{entries}.size_bytes();
  check(fi_getopt(&node.ep()->fid, FI_OPT_ENDPOINT, option, entries.data(), &size));
  entries.resize(size / sizeof(fi_uet_peer_counter));
  return entries;
}

/// Over the entries for that peer, of which there must be one at least.
std::uint64_t sum_for(const Node& node, fi_addr_t peer, std::string_view name, int option = FI_UET_OPT_PEER_COUNTERS) {
  std::optional<std::uint64_t> sum;
  for (const fi_uet_peer_counter& entry : peer_counters(node, option)) {
    if (entry.peer == peer && entry.name == name) sum = sum.value_or(0) + entry.value;
  }
  return sum.value();
}

class Statistics : public EitherFamily {
 protected:
  Statistics() { set("FI_UET_IDLE_TIMEOUT", "30s"); }
};
UET_FOR_EACH_FAMILY(Statistics);

TEST_P(Statistics, KeepEachPeerApart) {
  Pair pair{options()};
  const Node other{options()};
  const fi_addr_t to_other = pair.sender.insert(other);
  pair.transfer(kMiB);
  const Buffer small = pattern(100);
  pair.sender.send(to_other, small, 1, FI_TRANSMIT_COMPLETE);
  pair.sender.next_success();

  EXPECT_GT(sum_for(pair.sender, pair.to, "tx_bytes"), kMiB);
  EXPECT_THAT(sum_for(pair.sender, to_other, "tx_bytes"), AllOf(testing::Gt(100U), testing::Lt(64 * kKiB)));
  EXPECT_GT(sum_for(pair.sender, pair.to, "window_bytes"), 0U);
  EXPECT_GT(sum_for(pair.sender, pair.to, "rtt_ns"), 0U);
  EXPECT_GT(sum_for(pair.receiver, FI_ADDR_NOTAVAIL, "rx_bytes"), kMiB);
  EXPECT_EQ(text_of(&peer_counters(pair.receiver).at(0).address), net::to_string(name_of(pair.sender.endpoint)));
  EXPECT_THAT(peer_counters(pair.receiver, FI_UET_OPT_PATH_COUNTERS), testing::IsEmpty());
}

TEST_P(Statistics, PathsAddUpToTheirPeerAndPeersToTheirEndpoint) {
  Pair pair{options()};
  drop_every(7);
  pair.transfer(4 * kMiB);
  wait_until([&] { return pair.sender.counter("messages_in_flight") == 0; });

  const auto of_peer = [&](std::string_view name) { return sum_for(pair.sender, pair.to, name); };
  const auto of_paths = [&](const char* name) { return sum_for(pair.sender, pair.to, name, FI_UET_OPT_PATH_COUNTERS); };
  std::uint64_t lost = 0;
  for (const char* cause : {"lost_by_entropy", "lost_by_probe", "lost_by_timeout"}) {
    EXPECT_EQ(of_peer(cause), pair.sender.counter(cause)) << cause;
    lost += of_peer(cause);
  }
  EXPECT_GT(lost, 0U);
  EXPECT_EQ(of_paths("lost"), lost);
  EXPECT_EQ(of_peer("retransmits"), pair.sender.counter("retransmits"));
  EXPECT_GT(of_paths("tx_bytes"), 4 * kMiB);
  EXPECT_LE(of_paths("tx_bytes"), pair.sender.counter("tx_bytes"));

  std::set<std::uint16_t> ports;
  for (const fi_uet_peer_counter& entry : peer_counters(pair.sender, FI_UET_OPT_PATH_COUNTERS)) {
    ports.insert(entry.source_port);
    EXPECT_EQ(entry.entropy == 0, entry.source_port == name_of(pair.sender.endpoint).port);
  }
  EXPECT_GT(ports.size(), 2U);
}

TEST_P(Statistics, LevelsTellWhatWaitsForWhat) {
  Pair pair{options()};
  Buffer unused(8);
  pair.receiver.receive(unused, 7);
  const Buffer sent = pattern(100);
  pair.sender.send(pair.to, sent, 1, FI_MATCH_COMPLETE);
  pair.sender.wait_for_counter("sends_unmatched", 1);
  EXPECT_EQ(sum_for(pair.sender, pair.to, "sends_unmatched"), 1U);
  EXPECT_GT(pair.sender.counter("stalled_ns"), 0U);
  EXPECT_EQ(pair.receiver.counter("posted_receives"), 1U);
  EXPECT_EQ(pair.receiver.counter("unexpected_messages"), 1U);

  EXPECT_EQ(pair.receiver.take(sent.size(), 1), sent);
  pair.sender.next_success();
  wait_until([&] { return pair.sender.counter("stalled_ns") + pair.receiver.counter("stalled_ns") == 0; });
  EXPECT_EQ(pair.sender.counter("sends_unmatched") + pair.sender.counter("messages_in_flight"), 0U);
}

TEST(StatisticsOnLoopback, ASilentPeerShowsHowLongAndHowMuchWaits) {
  set("FI_UET_LINGER", "0");
  const FileDescriptor silent = bind_udp(address("127.0.0.1", 5000));
  Node node;
  const fi_addr_t to = insert(node.av, address("127.0.0.1", 5000));
  const Buffer small = pattern(8);
  const Buffer large = pattern(kMiB);
  for (const Buffer* buffer : {&small, &small, &large}) node.send(to, *buffer, 1);
  constexpr std::uint64_t kNanoseconds = 50'000'000;
  wait_until([&] { return sum_for(node, to, "stalled_ns") > kNanoseconds && node.counter("lost_by_timeout") > 0; });
  wait_until([&] { return sum_for(node, to, "failing", FI_UET_OPT_PATH_COUNTERS) > 0; });

  EXPECT_GT(sum_for(node, to, "silent_ns"), kNanoseconds);
  EXPECT_EQ(sum_for(node, to, "messages_in_flight"), 3U);
  EXPECT_GT(sum_for(node, to, "unsent_bytes"), 0U);
  EXPECT_EQ(sum_for(node, to, "rx_packets") + sum_for(node, to, "rtt_ns"), 0U);
  EXPECT_GT(sum_for(node, to, "lost_by_timeout", FI_UET_OPT_PATH_COUNTERS), 0U);

  std::size_t size = sizeof(fi_uet_peer_counter);
  fi_uet_peer_counter first{};
  EXPECT_EQ(fi_getopt(&node.ep()->fid, FI_OPT_ENDPOINT, FI_UET_OPT_PEER_COUNTERS, &first, &size), -FI_ETOOSMALL);
  EXPECT_EQ(size, peer_counters(node).size() * sizeof first);
  node.endpoint.reset();
}

TEST(StatisticsOnLoopback, AnIdlePeerIsForgottenButStaysInTheTotals) {
  set("FI_UET_IDLE_TIMEOUT", "10ms");
  Pair pair;
  pair.transfer(kMiB);
  wait_until([&] { return peer_counters(pair.sender).empty(); });
  EXPECT_GT(pair.sender.counter("tx_bytes"), kMiB);
}

TEST(StatisticsOnLoopback, TheSummaryComesOnceAndOnlyIfAskedFor) {
  const auto printed_by_transfer = [] {
    testing::internal::CaptureStderr();
    Pair{}.transfer(1000);
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_THAT(printed_by_transfer(), Not(HasSubstr("summary")));
  set("FI_UET_SUMMARY", " Yes");
  const std::string printed = printed_by_transfer();
  EXPECT_EQ(std::ranges::count(printed, '\n'), 2) << printed;
  EXPECT_THAT(printed, AllOf(HasSubstr("address=127.0.0.1:"), HasSubstr(" rx_placed_bytes=1000")));
}

}  // namespace
}  // namespace uet::test
