#include "test/sim/fixture.hpp"

namespace uet::test {
namespace {

bool is_credit(const sim::Packet& packet) { return is_control(packet, wire::ControlType::kCredit); }

class Credit : public testing::Test, public Pair {
 protected:
  Credit()
      : Pair{{}, {.congestion{.algorithm = cc::Algorithm::kRccc, .link_rate = 1'000'000'000}, .peer_timeout = 1s}} {}
};

TEST_F(Credit, HoldsASenderToTheReceiversLink) {
  const Time start = network.now();
  ASSERT_TRUE(transfer(10'000'000));
  EXPECT_GT(network.now() - start, 80ms);
  EXPECT_LT(network.now() - start, 90ms);
  EXPECT_GT(sender.counters().credit_waits, 0U);
  EXPECT_EQ(sender.counters().credit_requests, 0U);
  expect_idle_without_state();
}

TEST_F(Credit, IsNotNeededInTheFirstRound) {
  network.set_rule(drop(is_credit));
  const Buffer& received = receive(60'000);
  send(60'000);
  EXPECT_TRUE(ends(received, network.options().delay));
}

TEST_F(Credit, IsInHandBeforeEachSmallMessage) {
  for (int i = 0; i < 1000; ++i) ASSERT_TRUE(transfer(100, 20us));
  EXPECT_EQ(sender.counters().credit_waits, 0U);
  EXPECT_LT(receiver.counters().credits_sent, 100U);
}

TEST_F(Credit, ThatIsLostIsAskedForAgain) {
  const Time healed = network.now() + 20ms;
  network.set_rule(drop([&](const sim::Packet& packet) { return is_credit(packet) && network.now() < healed; }));
  EXPECT_TRUE(transfer(1 * kMiB, 40ms));
  EXPECT_GT(sender.counters().credit_requests, 0U);
}

TEST_F(Credit, FromADeadReceiverIsNotAwaitedForEver) {
  receive(10 * kMiB);
  const Buffer& sent = send(10 * kMiB);
  network.set_rule(drop(is_credit));
  network.run_for(10ms);
  ASSERT_GT(sender.counters().credit_waits, 0U);
  receiver.crash();
  EXPECT_TRUE(ends(sent, 1100ms, ses::Status::kPeerTimeout));
}

TEST_F(Credit, DoesNotKeepASendAliveWhoseLargePacketsNeverArrive) {
  ASSERT_TRUE(transfer(10 * kKiB));
  network.set_rule(drop([](const sim::Packet& packet) { return packet.size() > 1000; }));
  receive(1 * kMiB);
  EXPECT_TRUE(ends(send(1 * kMiB), 1100ms, ses::Status::kLargePacketsLost));
  EXPECT_GT(receiver.counters().credits_sent, 10U);
}

TEST_F(Credit, StartsAfreshWithARestartedReceiver) {
  ASSERT_TRUE(transfer(1 * kMiB));
  receiver.restart();
  EXPECT_TRUE(transfer(1 * kMiB, 20ms));
}

TEST(CreditTotals, OutliveTheirWrapAndIgnoreLatePackets) {
  cc::CreditAccount account;
  cc::CreditLedger ledger;
  account.begin_epoch(0);
  for (int i = 0; i < 100; ++i) {
    const cc::CreditTotal late = ledger.given();
    ledger.on_demand(account.ask(256 * kMiB));
    ledger.give(ledger.owed());
    account.on_grant(ledger.given());
    account.on_grant(late);
    ASSERT_EQ(account.balance(), 256 * kMiB);
    account.spend(256 * kMiB);
  }
}

}  // namespace
}  // namespace uet::test
