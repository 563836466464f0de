#include "test/tss/cluster.hpp"

namespace uet::test {
namespace {

TEST(FetchingAtomic, NeedsItsOperandsNoLongerOnceItsReplyHasCome) {
  Cluster cluster;
  sim::Host& initiator = cluster.add({});
  sim::Host& target = cluster.add({});
  cluster.expose(target, 8000, {.key = 1});
  cluster.set_rule(
      drop([&](const sim::Packet& packet) { return is_ack(packet) && packet.destination == initiator.address(); }));
  Buffer& operands = cluster.access(initiator, target,
                                    {.access = ses::Access::kFetchingAtomic,
                                     .key = 1,
                                     .length = 8000,
                                     .atomic = {wire::AtomicOp::kSum, wire::AtomicType::kUint8}});
  EXPECT_EQ(cluster.ending(initiator, operands), ses::Status::kOk);
  std::ranges::fill(operands, std::byte{'s'});
  cluster.recording.clear();
  cluster.network.run_for(100ms);
  EXPECT_GT(std::ranges::count_if(cluster.recording, is_request), 0);
  EXPECT_EQ(std::ranges::count_if(cluster.recording, shows_secret), 0);
}

}  // namespace
}  // namespace uet::test
