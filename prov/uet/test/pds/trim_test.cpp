#include "test/sim/fixture.hpp"

namespace uet::test {
namespace {

class Trimming : public testing::Test, public Pair {
 protected:
  Trimming() : Pair{{}, {.congestion{.trimming = true}}} {}

  void trim(const std::function<bool(const sim::Packet&)>& matches, int count) {
    network.set_rule([chosen = drop(matches, count)](const sim::Packet& packet) {
      return sim::Treatment{.trim = chosen(packet).drop ? net::Trim::kInFabric : net::Trim::kNone};
    });
  }
  Duration round_trip() const { return 2 * network.options().delay; }
};

TEST_F(Trimming, CostsOneRoundTripAndNoTimer) {
  ASSERT_TRUE(transfer(10 * kKiB));
  trim(is_request, 2);
  EXPECT_TRUE(transfer(10 * kKiB, 2 * round_trip() + pds::kReplyGrace));
  EXPECT_EQ(receiver.counters().trims_received, 2U);
  EXPECT_EQ(sender.counters().retransmits, 2U);
}

TEST_F(Trimming, OfAnOpeningPacketIsAnsweredAtTheListeningPortAndOpensNothing) {
  trim(is_syn, 1);
  const Buffer& received = receive(1000);
  send(1000);
  network.run_for(network.options().delay);
  EXPECT_EQ(receiver.counters().trims_received, 1U);
  expect_no_state(receiver);
  EXPECT_TRUE(ends(received, round_trip()));
  EXPECT_EQ(sender.counters().lost_by_trim, 1U);
}

TEST_F(Trimming, OfAnythingButARequestIsALoss) {
  ASSERT_TRUE(transfer(10));
  trim(is_ack, 1);
  EXPECT_TRUE(transfer(10));
  EXPECT_EQ(sender.counters().rx_stray, 1U);
  EXPECT_EQ(sender.counters().nacks_sent, 0U);
}

TEST_F(Trimming, MakesTheSenderPatientWithAPeerThatIsNotRunning) {
  ASSERT_TRUE(transfer(10));
  receiver.freeze(30ms);
  EXPECT_TRUE(transfer(10));
  EXPECT_GT(sender.counters().probes_sent, 0U);
  EXPECT_EQ(sender.counters().retransmits, 0U);
}

}  // namespace
}  // namespace uet::test
