#include "test/tss/cluster.hpp"

namespace uet::test {
namespace {

TEST(Job, EveryKindOfRequestFromAnotherIsRefused) {
  using ses::Access;
  constexpr ses::Atomic kSum{wire::AtomicOp::kSum, wire::AtomicType::kUint8};
  Cluster cluster;
  sim::Host& stranger = cluster.add({.job = ses::JobId{1}});
  sim::Host& member = cluster.add({.job = ses::JobId::kLargest});
  sim::Host& target = cluster.add({.job = ses::JobId::kLargest});
  const Buffer& memory = cluster.expose(target, 30'000, {.key = 1, .idempotent = true});
  const Buffer original = memory;
  const Buffer& received = cluster.receive(target, 30'000);

  std::vector<ses::AccessRequest> accesses{{.key = 2, .data = 1}};
  for (const std::size_t size : {8, 30'000}) {
    EXPECT_EQ(cluster.ending(stranger, cluster.send(stranger, target, pattern(size))), ses::Status::kWrongJob);
    for (const Access kind : {Access::kWrite, Access::kRead, Access::kAtomic, Access::kFetchingAtomic}) {
      accesses.push_back({.access = kind, .key = 1, .length = size, .atomic = kSum});
      accesses.push_back({.access = kind, .key = 1, .length = size, .atomic = kSum, .idempotent = true});
    }
  }
  for (const ses::AccessRequest& request : accesses) {
    EXPECT_EQ(cluster.ending(stranger, cluster.access(stranger, target, request)), ses::Status::kWrongJob);
  }
  EXPECT_EQ(memory, original);
  EXPECT_EQ(received, Buffer(30'000));
  EXPECT_EQ(stranger.counters().rx_placed_bytes, 0U);
  EXPECT_THAT(target.accesses(), testing::IsEmpty());
  EXPECT_THAT(target.warnings().at(0), testing::HasSubstr("JobID"));

  for (const ses::AccessRequest& request : accesses) {
    EXPECT_EQ(cluster.ending(member, cluster.access(member, target, request)), ses::Status::kOk);
  }
  cluster.expect_idle_without_state();
}

TEST(Job, ADeferredSendIsFetchedWithinIt) {
  Cluster cluster;
  const core::Config config{.unexpected_bytes = 0, .job = ses::JobId{5}};
  sim::Host& sender = cluster.add(config);
  sim::Host& receiver = cluster.add(config);
  const Buffer& sent = cluster.send(sender, receiver, pattern(100 * kKiB));
  cluster.network.run_for(10ms);
  const Buffer& received = cluster.receive(receiver, sent.size());
  EXPECT_EQ(cluster.ending(sender, sent), ses::Status::kOk);
  EXPECT_EQ(sender.counters().sends_deferred, 1U);
  EXPECT_EQ(received, sent);
}

TEST(Job, ADatagramFromAnotherIsDropped) {
  Cluster cluster;
  sim::Host& stranger = cluster.add({.delivery = core::Delivery::kDatagram});
  sim::Host& target = cluster.add({.delivery = core::Delivery::kDatagram, .job = ses::JobId{5}});
  EXPECT_FALSE(cluster.transfer(stranger, target, 8));
  EXPECT_EQ(target.counters().rx_wrong_job, 1U);
  cluster.send(target, target, pattern(8));
  cluster.network.run_for(1ms);
  EXPECT_EQ(target.counters().rx_placed_bytes, 8U);
}

TEST(Job, ARegionWithOneOfItsOwnAdmitsNoOther) {
  Cluster cluster;
  sim::Host& guest = cluster.add({.job = ses::JobId{7}});
  sim::Host& target = cluster.add({.job = ses::JobId{5}});
  const Buffer& memory = cluster.expose(target, 30'000, {.key = 1, .job = ses::JobId{7}});
  const ses::AccessRequest read{.access = ses::Access::kRead, .key = 1, .length = memory.size()};
  const Buffer& results = cluster.access(guest, target, read);
  EXPECT_EQ(cluster.ending(guest, results), ses::Status::kOk);
  EXPECT_EQ(results, memory);
  EXPECT_EQ(cluster.ending(target, cluster.access(target, target, read)), ses::Status::kWrongJob);
}

}  // namespace
}  // namespace uet::test
