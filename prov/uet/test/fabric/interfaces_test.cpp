#include <net/if.h>

#include "net/netlink/ranking.hpp"
#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

using net::LinkKind;
using testing::ElementsAre;

net::Interface link(const char* name, const char* host, LinkKind kind, std::uint64_t gigabits = 0) {
  return {.name = name,
          .ip = address(host, 0).ip,
          .prefix_length = 24,
          .kind = kind,
          .hardware = {.bits_per_second = gigabits * 1'000'000'000}};
}

TEST(Ranking, ClassifiesLinks) {
  EXPECT_EQ(net::classify("", 0, false), LinkKind::kHardware);
  EXPECT_EQ(net::classify("bond", 0, true), LinkKind::kHardware);
  EXPECT_EQ(net::classify("bridge", 0, true), LinkKind::kHardware);
  EXPECT_EQ(net::classify("bridge", 0, false), LinkKind::kContainerBridge);
  EXPECT_EQ(net::classify("veth", 0, false), LinkKind::kVeth);
  EXPECT_EQ(net::classify("wireguard", 0, false), LinkKind::kTunnel);
  EXPECT_EQ(net::classify("", IFF_POINTOPOINT, false), LinkKind::kTunnel);
  EXPECT_EQ(net::classify("", IFF_LOOPBACK, false), LinkKind::kLoopback);
}

TEST(Ranking, PutsTheBestFirstWhateverTheKernelsOrder) {
  std::vector interfaces{
      link("fast", "10.9.0.1", LinkKind::kHardware, 100),
      link("fast6", "fd00::1", LinkKind::kHardware, 100),
      link("z", "10.1.0.1", LinkKind::kHardware, 1),
      link("a", "10.2.0.1", LinkKind::kHardware, 1),
      link("veth", "10.0.0.1", LinkKind::kVeth),
      link("wg", "10.0.1.1", LinkKind::kTunnel),
      link("docker", "10.0.2.1", LinkKind::kContainerBridge),
      link("routed", "192.0.2.1", LinkKind::kLoopback),
      link("lo", "127.0.0.1", LinkKind::kLoopback),
      link("down", "10.0.3.1", LinkKind::kHardware, 400),
  };
  interfaces.back().usable = false;
  const auto expected = interfaces;
  std::ranges::reverse(interfaces);
  net::rank(interfaces);
  for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_EQ(interfaces[i].name, expected[i].name);
}

TEST(Ranking, OnlyEqualDevicesShareASubnet) {
  const auto best = link("a", "10.0.0.1", LinkKind::kHardware, 100);
  EXPECT_TRUE(net::is_worth_listing(link("b", "10.0.0.2", LinkKind::kHardware, 100), best));
  EXPECT_TRUE(net::is_worth_listing(link("b", "10.0.1.2", LinkKind::kHardware, 1), best));
  EXPECT_FALSE(net::is_worth_listing(link("b", "10.0.0.2", LinkKind::kHardware, 1), best));
  EXPECT_FALSE(net::is_worth_listing(link("a", "10.0.0.2", LinkKind::kHardware, 100), best));
  EXPECT_FALSE(net::is_worth_listing(link("b", "10.0.0.2", LinkKind::kTunnel, 100), best));
}

class Interfaces : public testing::Test {
 protected:
  Interfaces() {
    add_link("docker0", "bridge", "172.17.0.1/16");
    add_link("overlay", "vxlan", "10.0.0.1/24");
    add_link("net0", "veth", "192.0.2.1/24");
    add_link("net1", "veth", "198.51.100.1/24");
    add_address("net0", "2001:db8::1/64");
  }

  static std::vector<std::string> listed_with(const char* setting) {
    set("FI_UET_IFACE", setting);
    return names(get_info());
  }
};

TEST_F(Interfaces, RealOnesComeFirstAndLinkLocalNever) {
  add_address("net0", "169.254.0.1/16");
  add_address("net0", "192.0.2.2/24");
  const auto info = get_info();
  EXPECT_THAT(names(info), ElementsAre("net0 192.0.2.0/24", "net1 198.51.100.0/24", "net0 2001:db8::/64",
                                       "overlay 10.0.0.0/24", "docker0 172.17.0.0/16", "lo 127.0.0.0/8", "lo ::1/128"));
  EXPECT_EQ(text_of(info->src_addr), "192.0.2.1:0");
}

TEST_F(Interfaces, OneWithoutCarrierIsListedOnlyWhenNothingElseFits) {
  ip("link set net1-far down");
  EXPECT_THAT(listed_with("net1,overlay"), ElementsAre("overlay 10.0.0.0/24"));
  EXPECT_THAT(listed_with("net1"), ElementsAre("net1 198.51.100.0/24"));
  EXPECT_EQ(get_info()->nic->link_attr->state, FI_LINK_DOWN);
}

TEST_F(Interfaces, TheSettingTakesNamesAndSubnetsInOrder) {
  EXPECT_THAT(listed_with("docker0,net1"), ElementsAre("docker0 172.17.0.0/16", "net1 198.51.100.0/24"));
  EXPECT_THAT(listed_with(" NET1 , 10.0.0.0/8,\r"), ElementsAre("net1 198.51.100.0/24", "overlay 10.0.0.0/24"));
  EXPECT_THAT(listed_with("2001:db8::/32 192.0.2.1"), ElementsAre("net0 2001:db8::/64", "net0 192.0.2.0/24"));
  EXPECT_THAT(listed_with("net1,198.51.100.0/24"), ElementsAre("net1 198.51.100.0/24"));
}

TEST_F(Interfaces, AWrongSettingIsRefusedWithTheCandidates) {
  for (const std::string wrong : {"eth9", "203.0.113.0/24", "192.0.2.0/33"}) {
    testing::internal::CaptureStderr();
    EXPECT_TRUE(listed_with(("net0," + wrong).c_str()).empty());
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                testing::ContainsRegex("FI_UET_IFACE.*" + wrong + ".*net0 .192.0.2.0/24., net1 .198.51.100.0/24."));
  }
}

TEST_F(Interfaces, TheDefaultCarriesTraffic) {
  Pair pair{{.host = nullptr}};
  EXPECT_EQ(net::to_string(name_of(pair.sender.endpoint).ip), "192.0.2.1");
  pair.transfer(kMiB);
}

}  // namespace
}  // namespace uet::test
