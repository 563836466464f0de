#include <rdma/fi_domain.h>

#include <cstring>

#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Owned<fi_info> answer_to(const std::function<void(fi_info&)>& fill, std::uint32_t version = kApiVersion) {
  const auto hints = empty_hints();
  fill(*hints);
  return get_info({.hints = hints.get(), .version = version});
}

TEST(Getinfo, WithoutHintsOffersAllThatWorks) {
  const auto info = get_info();
  ASSERT_TRUE(info);
  EXPECT_EQ(info->caps, kAllTransfers | FI_DIRECTED_RECV | FI_MULTI_RECV | FI_SEND | FI_RECV | FI_READ | FI_WRITE |
                            FI_REMOTE_READ | FI_REMOTE_WRITE | FI_LOCAL_COMM | FI_REMOTE_COMM);
  EXPECT_EQ(info->mode, 0U);
  EXPECT_EQ(info->ep_attr->type, FI_EP_RDM);
  EXPECT_EQ(info->ep_attr->mem_tag_format >> 63U, 1U);
  EXPECT_GT(info->ep_attr->max_msg_size, 1ULL << 32U);
  EXPECT_EQ(info->tx_attr->msg_order,
            FI_ORDER_SAS | FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW);
  EXPECT_EQ(info->domain_attr->mr_mode, 0);
  EXPECT_EQ(info->domain_attr->cq_data_size, 8U);
  EXPECT_EQ(info->domain_attr->threading, FI_THREAD_SAFE);
  EXPECT_EQ(info->domain_attr->data_progress, FI_PROGRESS_AUTO);
  EXPECT_THAT(names(info), ElementsAre("lo 127.0.0.0/8", "lo ::1/128"));
}

TEST(Getinfo, NoUtilityProviderStacksOnUs) {
  const auto list = get_info({.version = fi_version()});
  std::vector<fi_ep_type> types;
  for (const fi_info* info = list.get(); info; info = info->next) {
    EXPECT_STREQ(info->fabric_attr->prov_name, "uet");
    types.push_back(info->ep_attr->type);
  }
  EXPECT_THAT(types, ElementsAre(FI_EP_RDM, FI_EP_RDM, FI_EP_DGRAM, FI_EP_DGRAM));
  EXPECT_FALSE(answer_to([](fi_info& hints) { hints.fabric_attr->prov_name = strdup("uet;ofi_rxd"); }, fi_version()));
}

TEST(Getinfo, ShowsSeveralContextsOnlyToThoseWhoAsk) {
  const auto plain = answer_to([](fi_info& hints) { hints.caps = FI_RMA | FI_ATOMIC; });
  EXPECT_EQ(plain->domain_attr->max_ep_tx_ctx, 1U);
  EXPECT_EQ(plain->domain_attr->max_ep_stx_ctx, 0U);
  EXPECT_EQ(answer_to([](fi_info& hints) { hints.caps = FI_MSG | FI_NAMED_RX_CTX; })->domain_attr->max_ep_rx_ctx, 256U);
  EXPECT_GT(
      answer_to([](fi_info& hints) { hints.ep_attr->tx_ctx_cnt = FI_SHARED_CONTEXT; })->domain_attr->max_ep_stx_ctx,
      0U);
}

TEST(Getinfo, AnOrderThatIsGrantedHoldsAtAnySize) {
  const auto info =
      answer_to([](fi_info& hints) { hints.tx_attr->msg_order = FI_ORDER_RMA_RAW | FI_ORDER_ATOMIC_WAW; });
  EXPECT_EQ(info->ep_attr->max_order_raw_size, SIZE_MAX);
  EXPECT_EQ(info->ep_attr->max_order_war_size, 0U);
  EXPECT_EQ(info->ep_attr->max_order_waw_size, SIZE_MAX);
}

TEST(Getinfo, AnAnswerIsAcceptedAsHints) {
  const auto first = get_info();
  EXPECT_THAT(names(get_info({.hints = first.get()})), ElementsAre("lo 127.0.0.0/8"));
}

TEST(Getinfo, HintsMayLackTheirAttributes) {
  const fi_info bare{.caps = FI_TAGGED};
  EXPECT_TRUE(get_info({.hints = &bare}));
}

TEST(Getinfo, PrimaryCapsAndOrderComeOnlyWhenAsked) {
  const auto info = answer_to([](fi_info& hints) { hints.caps = FI_TAGGED | FI_SEND; });
  EXPECT_EQ(info->caps, FI_TAGGED | FI_SEND | FI_LOCAL_COMM | FI_REMOTE_COMM);
  EXPECT_EQ(info->tx_attr->caps, FI_TAGGED | FI_SEND);
  EXPECT_EQ(info->rx_attr->caps, FI_TAGGED);
  EXPECT_EQ(info->tx_attr->msg_order, FI_ORDER_NONE);
}

TEST(Getinfo, GrantsWhatAnMpiAsks) {
  const auto info = answer_to([](fi_info& hints) {
    hints.caps = FI_TAGGED | FI_DIRECTED_RECV | FI_LOCAL_COMM | FI_REMOTE_COMM;
    hints.mode = FI_CONTEXT | FI_CONTEXT2;
    hints.tx_attr->msg_order = hints.rx_attr->msg_order = FI_ORDER_SAS;
    hints.tx_attr->op_flags = hints.rx_attr->op_flags = FI_COMPLETION;
    hints.tx_attr->size = 5000;
    hints.ep_attr->mem_tag_format = 0x00f0'ffff'0000'ffff;
    hints.domain_attr->threading = FI_THREAD_DOMAIN;
    hints.domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints.domain_attr->av_type = FI_AV_MAP;
    hints.domain_attr->mr_mode = FI_MR_ALLOCATED | FI_MR_ENDPOINT;
    hints.domain_attr->cq_data_size = 4;
  });
  ASSERT_TRUE(info);
  EXPECT_EQ(info->mode, 0U);
  EXPECT_EQ(info->rx_attr->msg_order, FI_ORDER_SAS);
  EXPECT_EQ(info->tx_attr->op_flags, FI_COMPLETION);
  EXPECT_EQ(info->rx_attr->op_flags, FI_COMPLETION);
  EXPECT_EQ(info->tx_attr->size, 5000U);
  EXPECT_EQ(info->ep_attr->mem_tag_format, 0xfff0'ffff'0000'ffff);
  EXPECT_EQ(info->domain_attr->threading, FI_THREAD_DOMAIN);
  EXPECT_EQ(info->domain_attr->data_progress, FI_PROGRESS_MANUAL);
  EXPECT_EQ(info->domain_attr->av_type, FI_AV_MAP);
  EXPECT_EQ(info->domain_attr->mr_mode, 0);
}

TEST(Getinfo, GrantsEveryTrafficClassLabel) {
  for (const std::uint32_t label : {FI_TC_BEST_EFFORT, FI_TC_LOW_LATENCY, FI_TC_BULK_DATA, FI_TC_NETWORK_CTRL}) {
    const auto info = answer_to([=](fi_info& hints) { hints.tx_attr->tclass = hints.domain_attr->tclass = label; });
    ASSERT_TRUE(info) << label;
    EXPECT_EQ(info->tx_attr->tclass, label);
  }
}

TEST(Getinfo, LeavesTheAddressVectorTypeOpenUnlessAsked) { EXPECT_EQ(get_info()->domain_attr->av_type, FI_AV_UNSPEC); }

TEST(Getinfo, OldVersionsGetAnOldRegistrationMode) {
  EXPECT_EQ(answer_to([](fi_info&) {}, FI_VERSION(1, 4))->domain_attr->mr_mode, FI_MR_SCALABLE);
}

TEST(Getinfo, RefusesWhatItCannotDo) {
  const std::vector<std::function<void(fi_info&)>> demands{
      [](fi_info& hints) { hints.caps = FI_MSG | FI_HMEM; },
      [](fi_info& hints) { hints.caps = FI_MSG | FI_COLLECTIVE; },
      [](fi_info& hints) { hints.caps = FI_MSG, hints.tx_attr->caps = FI_TAGGED; },
      [](fi_info& hints) { hints.caps = FI_MSG | FI_SOURCE_ERR; },
      [](fi_info& hints) { hints.caps = FI_TAGGED, hints.ep_attr->type = FI_EP_DGRAM; },
      [](fi_info& hints) { hints.tx_attr->msg_order = FI_ORDER_SAS, hints.ep_attr->type = FI_EP_DGRAM; },
      [](fi_info& hints) { hints.ep_attr->rx_ctx_cnt = 257; },
      [](fi_info& hints) { hints.tx_attr->rma_iov_limit = 2; },
      [](fi_info& hints) { hints.addr_format = FI_SOCKADDR_IB; },
      [](fi_info& hints) { hints.ep_attr->type = FI_EP_MSG; },
      [](fi_info& hints) { hints.ep_attr->protocol = FI_PROTO_SOCK_TCP; },
      [](fi_info& hints) { hints.ep_attr->max_msg_size = SIZE_MAX; },
      [](fi_info& hints) { hints.ep_attr->auth_key_size = 4; },
      [](fi_info& hints) { hints.tx_attr->inject_size = kMiB; },
      [](fi_info& hints) { hints.tx_attr->op_flags = FI_COMMIT_COMPLETE; },
      [](fi_info& hints) { hints.tx_attr->comp_order = FI_ORDER_STRICT; },
      [](fi_info& hints) { hints.tx_attr->tclass = fi_tc_dscp_set(46); },
      [](fi_info& hints) { hints.rx_attr->iov_limit = 1000; },
      [](fi_info& hints) { hints.domain_attr->cq_data_size = 9; },
      [](fi_info& hints) { hints.domain_attr->caps = FI_SHARED_AV; },
      [](fi_info& hints) { hints.domain_attr->threading = static_cast<fi_threading>(7); },
      [](fi_info& hints) { hints.domain_attr->name = strdup("eth9"); },
      [](fi_info& hints) { hints.fabric_attr->name = strdup("10.0.0.0/8"); },
  };
  for (std::size_t i = 0; i < demands.size(); ++i) EXPECT_FALSE(answer_to(demands[i])) << "demand " << i;
}

TEST(Getinfo, AddressFormatPicksTheFamily) {
  const auto in_format = [](std::uint32_t format) {
    return names(answer_to([=](fi_info& hints) { hints.addr_format = format; }));
  };
  EXPECT_THAT(in_format(FI_SOCKADDR_IN), ElementsAre("lo 127.0.0.0/8"));
  EXPECT_THAT(in_format(FI_SOCKADDR_IN6), ElementsAre("lo ::1/128"));
  EXPECT_EQ(in_format(FI_SOCKADDR).size(), 2U);
}

/// "SOURCE > DESTINATION" of the first entry.
std::string ends(const Query& query) {
  const auto info = get_info(query);
  return info ? text_of(info->src_addr) + " > " + text_of(info->dest_addr) : "refused";
}

TEST(Getinfo, NodeAndServiceNameTheSource) {
  add_link("net0", "veth", "192.0.2.1/24");
  EXPECT_EQ(ends({.node = "192.0.2.1", .service = "9228", .flags = FI_SOURCE}), "192.0.2.1:9228 > none");
  EXPECT_EQ(ends({.service = "9228", .flags = FI_SOURCE}), "192.0.2.1:9228 > none");
  EXPECT_EQ(ends({.node = "::", .service = "7", .flags = FI_SOURCE}), "[::1]:7 > none");
  EXPECT_EQ(ends({.node = "127.0.1.1", .flags = FI_SOURCE}), "127.0.1.1:0 > none");
  EXPECT_EQ(ends({.node = "192.0.2.2", .flags = FI_SOURCE}), "refused");
}

TEST(Getinfo, TheRouteToADestinationPicksTheSource) {
  add_link("net0", "veth", "192.0.2.1/24");
  add_link("net1", "veth", "198.51.100.1/24");
  add_address("net1", "2001:db8::1/64");
  ip("route add 203.0.113.0/25 via 198.51.100.2");
  EXPECT_EQ(ends({.node = "203.0.113.9", .service = "5"}), "198.51.100.1:0 > 203.0.113.9:5");
  EXPECT_EQ(ends({.node = "2001:db8::2"}), "[2001:db8::1]:0 > [2001:db8::2]:0");
  EXPECT_EQ(ends({.node = "127.0.0.1", .service = "5"}), "127.0.0.1:0 > 127.0.0.1:5");
  EXPECT_EQ(ends({.node = "203.0.113.200"}), "refused");
  EXPECT_EQ(ends({.node = "fe80::1%net1"}), "refused");
  set("FI_UET_IFACE", "net0");
  EXPECT_EQ(ends({.node = "203.0.113.9"}), "192.0.2.1:0 > 203.0.113.9:0");
}

TEST(Getinfo, ReadsNamesAndStringForms) {
  EXPECT_EQ(ends({.node = "localhost", .service = "5"}), "127.0.0.1:0 > 127.0.0.1:5");
  EXPECT_EQ(ends({.node = "localhost", .flags = FI_NUMERICHOST}), "refused");
  EXPECT_EQ(ends({.node = "127.0.0.1", .service = "70000"}), "refused");
  EXPECT_EQ(ends({.node = "fi_sockaddr_in://127.0.0.1:5"}), "127.0.0.1:0 > 127.0.0.1:5");
  EXPECT_EQ(ends({.node = "fi_sockaddr_in6://[::1]:5", .flags = FI_SOURCE}), "[::1]:5 > none");
}

TEST(Getinfo, ReadsAddressesFromHints) {
  net::SocketAddress source{address("127.0.0.1", 4)};
  net::SocketAddress destination{address("127.0.0.9", 5)};
  fi_info hints{.src_addrlen = source.size(),
                .dest_addrlen = destination.size(),
                .src_addr = source.get(),
                .dest_addr = destination.get()};
  EXPECT_EQ(ends({.hints = &hints}), "127.0.0.1:4 > 127.0.0.9:5");
  hints.src_addrlen = 4;
  EXPECT_EQ(ends({.hints = &hints}), "refused");
}

TEST(Getinfo, CarriesTheOpenFabricAndDomain) {
  const Site first;
  const Site second;
  EXPECT_EQ(get_info()->domain_attr->domain, first.domain.get());

  const auto info = answer_to([&](fi_info& hints) { hints.domain_attr->domain = second.domain.get(); });
  EXPECT_THAT(names(info), ElementsAre("lo 127.0.0.0/8"));
  EXPECT_EQ(info->domain_attr->domain, second.domain.get());
  EXPECT_EQ(info->fabric_attr->fabric, second.fabric.get());

  fid_domain foreign{};
  EXPECT_EQ(answer_to([&](fi_info& hints) { hints.domain_attr->domain = &foreign; })->domain_attr->domain, nullptr);
}

TEST(Getinfo, TheNicOutlivesTheEntryItWasCopiedFrom) {
  add_link("net0", "veth", "192.0.2.1/24");
  ip("link set net0 mtu 9000 address 02:00:00:00:00:01");
  const Owned<fi_info> copy{fi_dupinfo(get_info().get())};
  EXPECT_STREQ(copy->nic->device_attr->name, "net0");
  EXPECT_EQ(copy->nic->bus_attr->bus_type, FI_BUS_UNKNOWN);
  EXPECT_STREQ(copy->nic->link_attr->address, "02:00:00:00:00:01");
  EXPECT_EQ(copy->nic->link_attr->mtu, 9000U);
  EXPECT_EQ(copy->nic->link_attr->state, FI_LINK_UP);
  EXPECT_THAT(fi_tostr(copy.get(), FI_TYPE_INFO), testing::AllOf(HasSubstr("FI_EP_RDM"), HasSubstr("mtu: 9000")));
}

}  // namespace
}  // namespace uet::test
