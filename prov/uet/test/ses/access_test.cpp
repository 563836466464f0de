// RMA, fences, and the delivery modes other than RUD.
#include <set>

#include "ses/small_float.hpp"
#include "test/sim/fixture.hpp"

namespace uet::test {
namespace {

using ses::Access;
using ses::Completes;
using ses::Status;

TEST(Access, AWriteLandsOutOfOrderAndIsReportedOnlyWhenWhole) {
  RegionPair pair;
  pair.network.set_rule(drop(starts_message));
  const Buffer& written = pair.access(Access::kWrite, 1 * kMiB, {.data = 9});
  pair.network.run_for(10ms);
  EXPECT_TRUE(std::equal(written.begin() + 1500, written.end(), pair.memory.begin() + 1500));
  EXPECT_TRUE(pair.receiver.accesses().empty());
  pair.network.set_rule({});
  EXPECT_TRUE(pair.ends(written, 1s));
  EXPECT_EQ(pair.memory, written);
  EXPECT_EQ(pair.receiver.accesses().at(0).data, 9U);
  EXPECT_EQ(pair.receiver.counters().rx_staged_bytes, 0U);
}

TEST(Access, AReadIsReportedOnlyWhenItsMemoryMayBeReused) {
  for (const std::size_t size : {8 * std::size_t{1}, 10 * kKiB, 1 * kMiB}) {
    RegionPair pair{{.loss = 0.1}, {.congestion{.max_window = 64 * kKiB}}};
    const Buffer expected(pair.memory.begin(), pair.memory.begin() + static_cast<std::ptrdiff_t>(size));
    const Buffer& read = pair.access(Access::kRead, size);
    ASSERT_TRUE(pair.network.run_until([&] { return !pair.receiver.accesses().empty(); }, 1s));
    std::ranges::fill(pair.memory, std::byte{0});
    pair.receiver.regions().remove(RegionPair::kKey);
    EXPECT_TRUE(pair.ends(read, 1s));
    EXPECT_TRUE(read == expected);
  }
}

TEST(Access, AMissingRightFailsOneOperationAndTouchesNothing) {
  for (const std::size_t size : {8 * std::size_t{1}, 100 * kKiB}) {
    RegionPair pair;
    const Buffer before = pair.memory;
    pair.expose({.readable = true});
    EXPECT_TRUE(pair.ends(pair.access(Access::kWrite, size), 1ms, Status::kDenied));
    EXPECT_TRUE(pair.ends(pair.access(Access::kRead, size), 1ms));
    pair.expose({.writable = true});
    EXPECT_TRUE(pair.ends(pair.access(Access::kRead, size), 1ms, Status::kDenied));
    EXPECT_EQ(pair.memory, before);
    pair.expect_idle_without_state();
  }
}

TEST(Access, ARegionClosedInMidTransferIsNeverTouchedAgain) {
  for (const Access kind : {Access::kWrite, Access::kRead}) {
    RegionPair pair{{.loss = 0.05}, {.congestion{.max_window = 64 * kKiB}}};
    const Buffer& buffer = pair.access(kind, 1 * kMiB);
    const Counters& landing = (kind == Access::kWrite ? pair.receiver : pair.sender).counters();
    ASSERT_TRUE(pair.network.run_until([&] { return landing.rx_placed_bytes > 100 * kKiB; }, 1s));
    pair.receiver.regions().remove(RegionPair::kKey);
    const Buffer secret(pair.memory.size(), std::byte{0x5e});
    pair.memory = secret;
    EXPECT_TRUE(pair.ends(buffer, 1s, Status::kBadKey));
    EXPECT_EQ(pair.memory, secret);
    EXPECT_EQ(std::search_n(buffer.begin(), buffer.end(), 16, secret[0]), buffer.end());
    pair.expect_idle_without_state();
  }
}

TEST(Access, IsServedWhileUnexpectedPayloadsAreAtTheirCap) {
  RegionPair pair{{}, {.unexpected_bytes = 0}};
  for (int i = 0; i < 20; ++i) pair.send(100 * kKiB);
  EXPECT_TRUE(pair.ends(pair.access(Access::kWrite, 100 * kKiB), 1ms));
  EXPECT_TRUE(pair.ends(pair.access(Access::kRead, 100 * kKiB), 1ms));
  EXPECT_EQ(pair.sender.counters().sends_deferred, 20U);
}

TEST(Access, AReadFromADeadPeerFails) {
  RegionPair pair{{}, {.congestion{.max_window = 64 * kKiB}}};
  const Buffer& begun = pair.access(Access::kRead, 1 * kMiB);
  const Buffer& fenced = pair.access(Access::kRead, 8, {.fence = true});
  pair.network.run_for(30us);
  ASSERT_GT(pair.sender.counters().rx_placed_bytes, 0U);
  pair.receiver.crash();
  EXPECT_TRUE(pair.network.run_until_idle(3min));
  EXPECT_TRUE(pair.ended(begun, Status::kPeerTimeout));
  EXPECT_TRUE(pair.ended(fenced, Status::kPeerTimeout));
  expect_no_state(pair.sender);
}

TEST(Access, ACloseDeliversAnInjectedWriteAndAnAnswerThatIsUnderWay) {
  RegionPair pair{{.loss = 0.2}, {.congestion{.max_window = 64 * kKiB}}};
  const Buffer& read = pair.access(Access::kRead, 1 * kMiB);
  ASSERT_TRUE(pair.network.run_until([&] { return pair.receiver.counters().remote_accesses > 0; }, 1s));
  pair.receiver.begin_close();
  EXPECT_TRUE(pair.ends(read, 5s));
  EXPECT_EQ(read, pair.memory);

  RegionPair other;
  other.network.set_rule(drop(is_request, 2));
  const Buffer& written = other.access(Access::kWrite, 8, {.inject = true});
  other.sender.begin_close();
  other.expect_idle_without_state();
  EXPECT_TRUE(std::equal(written.begin(), written.end(), other.memory.begin()));
}

TEST(Fence, HoldsItsOperationAndAllAfterItUntilAllBeforeItHaveCompleted) {
  RegionPair pair{{}, {.ordered = false}};
  const Buffer& unmatched = pair.send(10, 1, Completes::kWhenMatched);
  const Buffer& fenced = pair.access(Access::kWrite, 8, {.fence = true});
  const Buffer& later = pair.send(10, 2, Completes::kWhenReusable);
  pair.network.run_for(1s);
  EXPECT_TRUE(pair.sender.completions().empty() && pair.receiver.accesses().empty());
  EXPECT_EQ(pair.receiver.counters().unexpected_messages, 1U);
  pair.receive(10, 1);
  EXPECT_TRUE(pair.ends(later, 1ms) && pair.ended(unmatched) && pair.ended(fenced));
}

TEST(Rendezvous, AReceiverThatIsBehindIsSentHeadersOnly) {
  Pair pair{{}, {.unexpected_bytes = 0}};
  for (std::uint64_t tag = 0; tag < 50; ++tag) {
    pair.send(100 * kKiB, tag);
    pair.network.run_for(1ms);
  }
  EXPECT_EQ(pair.sender.counters().sends_by_rendezvous, 46U);
  EXPECT_LT(pair.sender.counters().tx_bytes, 500 * kKiB);
  for (std::uint64_t tag = 0; tag < 50; ++tag) pair.receive(100 * kKiB, tag);
  pair.expect_idle_without_state();
  for (std::size_t i = 0; i < 50; ++i)
    EXPECT_TRUE(pair.ended(pair.buffers[i]) && pair.buffers[i] == pair.buffers[50 + i]);
}

TEST(Rod, KeepsToOnePathAndGoesBackOnceForALoss) {
  Pair pair{{}, {.delivery = core::Delivery::kSinglePath}};
  std::set<std::uint16_t> ports;
  const sim::Network::Rule lose_one = drop(is_request, 1, 50);
  pair.network.set_rule([&](const sim::Packet& packet) {
    if (type_of(packet) == wire::PdsType::kRodRequest) ports.insert(packet.source.port);
    return lose_one(packet);
  });
  EXPECT_TRUE(pair.transfer(200 * kKiB, 100us));
  EXPECT_EQ(ports.size(), 1U);
  EXPECT_EQ(pair.sender.counters().rewinds, 1U);
  EXPECT_EQ(pair.sender.counters().retransmits, pair.receiver.counters().nacks_sent + 1);
}

TEST(Rudi, ReadsAndWritesSurviveLossWithNoPdc) {
  RegionPair pair{{.loss = 0.1, .duplication = 0.1}};
  pair.expose({.readable = true, .writable = true, .idempotent = true});
  const Buffer& read = pair.access(Access::kRead, 1 * kMiB, {.idempotent = true});
  EXPECT_TRUE(pair.ends(read, 1s));
  EXPECT_EQ(read, pair.memory);
  const Buffer& written = pair.access(Access::kWrite, 1 * kMiB, {.idempotent = true});
  EXPECT_TRUE(pair.ends(written, 1s));
  EXPECT_EQ(written, pair.memory);
  EXPECT_GT(pair.sender.counters().retransmits, 0U);
  EXPECT_EQ(pair.sender.counters().pdcs_opened + pair.receiver.counters().pdcs_opened, 0U);
  pair.expect_idle_without_state();
}

TEST(Rudi, FailsOnARegionThatDoesNotAllowItAndOnADeadPeer) {
  RegionPair pair;
  const Buffer before = pair.memory;
  EXPECT_TRUE(pair.ends(pair.access(Access::kWrite, 1 * kMiB, {.idempotent = true}), 1ms, Status::kDenied));
  EXPECT_EQ(pair.memory, before);
  pair.receiver.crash();
  EXPECT_TRUE(pair.ends(pair.access(Access::kRead, 8, {.idempotent = true}), 62s, Status::kPeerTimeout));
  expect_no_state(pair.sender);
}

TEST(Uud, ADatagramIsSentOnceAndLeavesNoState) {
  Pair pair{{}, {.delivery = core::Delivery::kDatagram}};
  pair.network.set_rule(drop([](const sim::Packet&) { return true; }, 1));
  pair.receiver.post(ses::ReceiveRequest{});
  for (const std::uint64_t data : {1, 2}) EXPECT_TRUE(pair.sender.post({.to = pair.receiver.address(), .data = data}));
  pair.expect_idle_without_state();
  EXPECT_EQ(pair.network.tally().sent, 2U);
  EXPECT_EQ(pair.receiver.completions().at(0).data, 2U);
  EXPECT_EQ(pair.receiver.completions().at(0).peer, pair.sender.address());
}

TEST(MultiReceive, ABufferIsReleasedOnlyAfterItsSlowestMessage) {
  Pair pair;
  Buffer whole(12'000);
  const iovec piece{whole.data(), whole.size()};
  pair.receiver.post(ses::ReceiveRequest{.buffers = {&piece, 1}, .tagged = true, .min_free = 1000});
  const Buffer& next = pair.receive(3000);
  pair.network.set_rule(drop(is_request, 1, 2));
  const Buffer& slow = pair.send(10'000);
  pair.send(10);
  const Buffer& too_long = pair.send(3000);
  pair.expect_idle_without_state();

  std::vector<ses::Completion> of_whole = pair.receiver.completions();
  std::erase_if(of_whole, [&](const ses::Completion& each) { return each.cookie.context == &next; });
  ASSERT_EQ(of_whole.size(), 3U);
  EXPECT_EQ(of_whole[0].buffer, &whole[10'000]);
  EXPECT_EQ(of_whole[1].length, slow.size());
  EXPECT_FALSE(of_whole[0].releases_buffer || of_whole[1].releases_buffer);
  EXPECT_TRUE(of_whole[2].releases_buffer && of_whole[2].only_releases);
  EXPECT_EQ(next, too_long);
}

TEST(Cancel, OfAMatchedReceiveLeavesItsBufferAlone) {
  for (const bool deferred : {false, true}) {
    Pair pair{{}, {.congestion{.max_window = 64 * kKiB}}};
    const Buffer& sent = pair.send(8 * kMiB);
    if (deferred) pair.network.run_for(1ms);
    const Buffer& received = pair.receive(8 * kMiB);
    ASSERT_TRUE(pair.network.run_until([&] { return pair.receiver.counters().rx_placed_bytes > 0; }, 1s));
    pair.receiver.with_inbox([](ses::Inbox& inbox) { inbox.cancel_matched(); });
    const Buffer at_cancel(received.begin(), received.end());
    pair.expect_idle_without_state();
    EXPECT_TRUE(pair.ended(received, Status::kCancelled));
    EXPECT_TRUE(received == at_cancel);
    EXPECT_EQ(pair.endings(sent).size(), 1U);
  }
}

TEST(SmallFloat, MatchesKnownEncodingsAndRoundsToEven) {
  using Half = ses::SmallFloat<std::uint16_t, 10>;
  using E4m3 = ses::SmallFloat<std::uint8_t, 3, false>;
  const std::array<std::pair<double, int>, 7> halves{
      {{1, 0x3c00}, {-2, 0xc000}, {65'504, 0x7bff}, {65'520, 0x7c00}, {0x1p-24, 1}, {2049, 0x6800}, {2051, 0x6802}}};
  for (const auto& [value, bits] : halves) EXPECT_EQ(std::bit_cast<std::uint16_t>(Half{value}), bits) << value;
  EXPECT_EQ(std::bit_cast<std::uint8_t>(E4m3{448}), 0x7e);
  EXPECT_TRUE(std::isnan(static_cast<double>(E4m3{1000})));
  for (std::uint16_t bits = 0; bits <= 0x7c00; ++bits) {
    ASSERT_EQ(std::bit_cast<std::uint16_t>(Half{static_cast<double>(std::bit_cast<Half>(bits))}), bits);
  }
}

}  // namespace
}  // namespace uet::test
