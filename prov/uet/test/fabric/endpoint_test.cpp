#include <rdma/fi_ext_uet.h>
#include <rdma/fi_trigger.h>

#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

class Endpoint : public EitherFamily {
 protected:
  int set_name(std::uint16_t port) const {
    net::SocketAddress name{address(GetParam(), port)};
    return fi_setname(&endpoint->fid, name.get(), name.size());
  }
  int bind(fid& object, std::uint64_t flags = 0) const { return fi_ep_bind(endpoint.get(), &object, flags); }

  Site site{options()};
  Owned<fid_av> av = site.open_av();
  Owned<fid_cq> cq = site.open_cq();
  Owned<fid_cq> second_cq = site.open_cq();
  Owned<fid_ep> endpoint = site.open_endpoint();
};
UET_FOR_EACH_FAMILY(Endpoint);

TEST_P(Endpoint, HasARealNameBeforeItIsEnabled) {
  std::size_t size = 0;
  EXPECT_EQ(fi_getname(&endpoint->fid, nullptr, &size), -FI_ETOOSMALL);
  EXPECT_EQ(size, site.info->src_addrlen);
  EXPECT_EQ(net::to_string(name_of(endpoint).ip), GetParam());
  EXPECT_NE(name_of(endpoint).port, 0);
}

TEST_P(Endpoint, TakesAnyFreeNameUntilItIsEnabled) {
  const FileDescriptor taken = bind_udp(address(GetParam(), 5001));
  EXPECT_EQ(set_name(5000), 0);
  EXPECT_EQ(set_name(5000), 0);
  EXPECT_EQ(set_name(5001), -FI_EADDRINUSE);
  check(bind(av->fid));
  check(bind(cq->fid, FI_TRANSMIT | FI_RECV));
  check(fi_enable(endpoint.get()));
  EXPECT_EQ(set_name(5002), -FI_EOPBADSTATE);
  EXPECT_EQ(name_of(endpoint), address(GetParam(), 5000));
}

TEST_P(Endpoint, SaysWhatItLacks) {
  EXPECT_EQ(fi_inject(endpoint.get(), "", 0, 0), -FI_EOPBADSTATE);
  EXPECT_EQ(fi_recv(endpoint.get(), nullptr, 0, nullptr, FI_ADDR_UNSPEC, nullptr), -FI_EOPBADSTATE);
  EXPECT_EQ(fi_enable(endpoint.get()), -FI_ENOAV);
  check(bind(av->fid));
  check(bind(cq->fid, FI_TRANSMIT));
  EXPECT_EQ(fi_enable(endpoint.get()), -FI_ENOCQ);
}

TEST_P(Endpoint, RefusesWrongBindings) {
  const Site other{options()};
  EXPECT_EQ(bind(other.open_av()->fid), -FI_EDOMAIN);
  EXPECT_EQ(bind(site.domain->fid), -FI_EINVAL);
  EXPECT_EQ(bind(cq->fid), -FI_EBADFLAGS);
  check(bind(cq->fid, FI_RECV));
  EXPECT_EQ(bind(second_cq->fid, FI_TRANSMIT | FI_RECV), -FI_EINVAL);
}

TEST_P(Endpoint, EachSideReportsToItsOwnQueue) {
  check(bind(av->fid));
  check(bind(cq->fid, FI_TRANSMIT));
  check(bind(second_cq->fid, FI_RECV));
  check(fi_enable(endpoint.get()));
  check(fi_recv(endpoint.get(), nullptr, 0, nullptr, FI_ADDR_UNSPEC, second_cq.get()));
  check(fi_send(endpoint.get(), nullptr, 0, nullptr, insert(av, name_of(endpoint)), cq.get()));
  for (fid_cq* queue : {cq.get(), second_cq.get()}) {
    fi_cq_entry entry{};
    wait_until([&] { return fi_cq_read(queue, &entry, 1) == 1; });
    EXPECT_EQ(entry.op_context, queue);
  }
}

TEST_P(Endpoint, KeepsWhatItUsesFromClosing) {
  const Node node{options()};
  for (fid_t used : {&node.av->fid, &node.cq->fid, &node.domain->fid, &node.fabric->fid}) {
    EXPECT_EQ(fi_close(used), -FI_EBUSY);
  }
}

TEST_P(Endpoint, KnowsOnlyItsOwnOption) {
  std::size_t size = 0;
  EXPECT_EQ(fi_getopt(&endpoint->fid, FI_OPT_ENDPOINT, FI_UET_OPT_COUNTERS, nullptr, &size), -FI_ETOOSMALL);
  std::vector<fi_uet_counter> counters(size / sizeof(fi_uet_counter));
  EXPECT_EQ(fi_getopt(&endpoint->fid, FI_OPT_ENDPOINT, FI_UET_OPT_COUNTERS, counters.data(), &size), 0);
  EXPECT_STREQ(counters.at(0).name, "tx_packets");
  EXPECT_EQ(fi_getopt(&endpoint->fid, FI_OPT_ENDPOINT, 999, counters.data(), &size), -FI_ENOPROTOOPT);
  EXPECT_EQ(fi_setopt(&endpoint->fid, FI_OPT_ENDPOINT, 999, &size, sizeof size), -FI_ENOPROTOOPT);
}

TEST(EndpointAlias, CanMakePlainCallsTriggered) {
  Pair pair{{.caps = FI_TAGGED | FI_TRIGGER}};
  Node& sender = pair.sender;
  fi_cntr_attr attr{};
  const auto gate = make<fid_cntr>([&](auto out) { return fi_cntr_open(sender.domain.get(), &attr, out, nullptr); });
  const auto alias = make<fid_ep>([&](auto out) { return fi_ep_alias(sender.ep(), out, FI_TRANSMIT | FI_TRIGGER); });
  fi_triggered_context context{FI_TRIGGER_THRESHOLD, {.threshold = {gate.get(), 1}}};
  const Buffer triggered = pattern(8, 1);
  const Buffer plain = pattern(8, 2);
  check(fi_tsend(alias.get(), triggered.data(), triggered.size(), nullptr, pair.to, 1, &context));
  sender.send(pair.to, plain, 1);
  EXPECT_EQ(pair.receiver.take(8, 1), plain);
  check(fi_cntr_add(gate.get(), 1));
  EXPECT_EQ(pair.receiver.take(8, 1), triggered);
}

}  // namespace
}  // namespace uet::test
