#include "test/sim/fixture.hpp"

namespace uet::test {
namespace {

using ses::Completes;
using ses::Status;

bool closes(Pair& pair, sim::Host& host, Duration limit) {
  host.begin_close();
  return pair.network.run_until([&] { return host.closed(); }, limit);
}

TEST(Close, FirstDeliversWhatTheApplicationRegardsAsSent) {
  std::size_t dropped = 0;
  for (std::uint64_t seed = 1; seed <= 500; ++seed) {
    SCOPED_TRACE(seed);
    Pair pair{{.seed = seed, .loss = 0.2}};
    for (const std::size_t size : {8, 0, 5000, 900, 8}) {
      pair.receive(size);
      pair.send(size, 0, Completes::kWhenReusable);
    }
    ASSERT_EQ(pair.sender.completions().size(), 5U);
    pair.sender.begin_close();
    ASSERT_TRUE(pair.network.run_until([&] { return pair.receiver.completions().size() == 5; }, 1s));
    ASSERT_TRUE(closes(pair, pair.receiver, 1s));
    ASSERT_TRUE(pair.network.run_until([&] { return pair.sender.closed(); }, 1s));
    for (std::size_t i = 0; i < pair.buffers.size(); i += 2) ASSERT_EQ(pair.buffers[i], pair.buffers[i + 1]);
    ASSERT_TRUE(pair.sender.warnings().empty());
    dropped += pair.network.tally().dropped;
  }
  EXPECT_GT(dropped, 500U);
}

TEST(Close, WaitsForADeferredSendThatHasCompleted) {
  Pair pair{{}, {.unexpected_bytes = 0}};
  const Buffer& sent = pair.send(10, 0, Completes::kWhenReusable);
  EXPECT_FALSE(closes(pair, pair.sender, 5s));
  const Buffer& received = pair.receive(10);
  EXPECT_TRUE(pair.network.run_until([&] { return pair.sender.closed(); }, 1ms));
  EXPECT_EQ(received, sent);
}

TEST(Close, GivesUpOnADeadPeerAndSaysSo) {
  Pair pair;
  pair.receiver.crash();
  pair.send(10, 0, Completes::kWhenReusable);
  EXPECT_TRUE(closes(pair, pair.sender, core::Config{}.linger));
  EXPECT_EQ(pair.sender.warnings().back(), "did not take all our sends before we closed");
}

TEST(Close, DoesNotWaitToTellADepartedSenderOfADiscard) {
  Pair pair;
  pair.send(10, 0, Completes::kWhenMatched);
  pair.network.run_for(1ms);
  EXPECT_EQ(pair.sender.counters().sends_deferred, 1U);
  EXPECT_TRUE(closes(pair, pair.sender, 1ms));
  EXPECT_TRUE(closes(pair, pair.receiver, 1ms));
  EXPECT_TRUE(pair.receiver.warnings().empty());
}

TEST(Close, ASendThatWasNeverMatchedDoesNotSucceed) {
  Pair pair;
  const Buffer& sent = pair.send(10, 0, Completes::kWhenMatched);
  pair.network.run_for(1ms);
  EXPECT_TRUE(closes(pair, pair.receiver, 1ms));
  EXPECT_TRUE(pair.ended(sent, Status::kPeerReset));
}

TEST(Close, DropsOpenOperationsSilentlyAndFailsTheirOtherEnds) {
  Pair pair{{}, {.congestion{.max_window = 64 * kKiB}}};
  const Buffer& received = pair.receive(8 * kMiB);
  pair.receive(pair.sender, 10, 0);
  pair.send(8 * kMiB);
  pair.network.run_for(50us);
  EXPECT_TRUE(closes(pair, pair.sender, 1ms));
  EXPECT_TRUE(pair.sender.completions().empty());
  EXPECT_TRUE(pair.ends(received, 1ms, Status::kPeerReset));
  pair.expect_idle_without_state();
}

TEST(Close, FailsASendThatIsUnderWayToUs) {
  Pair pair{{}, {.congestion{.max_window = 64 * kKiB}}};
  pair.receive(8 * kMiB);
  const Buffer& sent = pair.send(8 * kMiB);
  pair.network.run_for(50us);
  EXPECT_TRUE(closes(pair, pair.receiver, 1ms));
  EXPECT_TRUE(pair.ended(sent, Status::kPeerReset));
}

TEST(Close, TwoEndpointsThatHoldEachOthersSendsDoNotWaitForEachOther) {
  Pair pair{{}, {.unexpected_bytes = 0}};
  pair.send(pair.sender, pair.receiver, 10, 0, Completes::kWhenReusable);
  pair.send(pair.receiver, pair.sender, 10, 0, Completes::kWhenReusable);
  pair.network.run_for(1ms);
  EXPECT_EQ(pair.sender.counters().sends_deferred + pair.receiver.counters().sends_deferred, 2U);
  pair.sender.begin_close();
  EXPECT_TRUE(closes(pair, pair.receiver, 1ms));
  EXPECT_TRUE(pair.network.run_until([&] { return pair.sender.closed(); }, 1ms));
}

}  // namespace
}  // namespace uet::test
