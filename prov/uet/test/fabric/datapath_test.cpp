#include "net/udp/udp_datapath.hpp"
#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

class Datapath : public EitherFamily {
 protected:
  static bool is_v4() { return address(GetParam(), 0).ip.is_v4(); }

  static std::uint64_t mean_packet_size() {
    Pair pair{options()};
    pair.transfer(4 * kMiB);
    return pair.sender.counter("tx_bytes") / pair.sender.counter("tx_packets");
  }
};
UET_FOR_EACH_FAMILY(Datapath);

TEST_P(Datapath, BulkLeavesInBursts) {
  ip("link set lo mtu 1500");
  Pair pair{options()};
  pair.transfer(4 * kMiB);
  EXPECT_LT(pair.sender.counter("tx_bursts"), pair.sender.counter("tx_packets"));
  EXPECT_EQ(pair.sender.counter("tx_gso_refusals"), 0U);
}

TEST(DatapathIPv4, WorksWhereSegmentationIsRefused) {
  ip("link set lo mtu 1500");
  Pair pair;
  // The kernel will not segment for a socket that sends no checksums.
  const int on = 1;
  for (const int socket : udp_sockets()) check(setsockopt(socket, SOL_SOCKET, SO_NO_CHECK, &on, sizeof on));
  pair.transfer(4 * kMiB);
  EXPECT_GT(pair.sender.counter("tx_gso_refusals"), 0U);
}

TEST_P(Datapath, PacketsFollowTheLinksMtu) {
  for (const std::uint64_t mtu : {1280, 1500, 9000}) {
    ip("link set lo mtu " + std::to_string(mtu));
    EXPECT_THAT(mean_packet_size(), testing::AllOf(testing::Gt(mtu * 3 / 4), testing::Le(mtu - (is_v4() ? 28 : 48))));
  }
}

TEST_P(Datapath, PacketsFollowARoutesSmallerMtu) {
  const std::string route = std::string{" table local local "} + GetParam() + " dev lo";
  ip("route delete" + route);
  ip("route add" + route + " mtu 2000");
  EXPECT_THAT(mean_packet_size(), testing::AllOf(testing::Gt(1500U), testing::Lt(2000U)));
}

TEST_P(Datapath, APortThatFollowedOnePeerHearsErrorsAboutAnother) {
  const net::Address local = address(GetParam(), 0);
  const auto ports = std::make_shared<net::EntropyPorts>(local.ip, 2, net::TrafficClasses{});
  const auto datapath = net::open_udp(local, ports);
  constexpr net::Entropy kShared{2};
  const auto send_run_to = [&](const net::Address& to) {
    std::byte byte{};
    const iovec piece{&byte, 1};
    for (int sent = 0; sent < 8; ++sent) {
      datapath->send({.destination = to, .entropy = kShared, .packet_size = 1, .size = 1, .pieces = {&piece, 1}});
    }
  };
  const auto is_connected = [&] {
    sockaddr_in6 peer{};
    socklen_t size = sizeof peer;
    return getpeername((*ports)[0].socket().get(), reinterpret_cast<sockaddr*>(&peer), &size) == 0;
  };
  const std::uint16_t port = datapath->source_port(kShared);
  constexpr int kLoopback = 1;
  net::set_option((*ports)[0].socket(), SOL_SOCKET, SO_BINDTOIFINDEX, kLoopback);
  send_run_to(datapath->address());
  ASSERT_EQ(is_connected(), is_v4()) << "a connect would change an IPv6 flow label";

  const net::Address closed = address(GetParam(), 9);
  send_run_to(closed);
  EXPECT_FALSE(datapath->refusals(closed).empty());
  EXPECT_EQ(datapath->source_port(kShared), port);
  EXPECT_EQ(net::get_option((*ports)[0].socket(), SOL_SOCKET, SO_BINDTOIFINDEX), kLoopback);

  datapath->lend_ports();
  std::this_thread::sleep_for(150ms);
  send_run_to(closed);
  EXPECT_FALSE(is_connected()) << "frames of AF_XDP leave from that port for any peer";
}

TEST_P(Datapath, GarbageIsCountedAndDropped) {
  Pair pair{options()};
  pair.transfer(8);
  const FileDescriptor socket = bind_udp(address(GetParam(), 0));
  const net::SocketAddress target{name_of(pair.receiver.endpoint)};
  const auto dropped = [&] { return pair.receiver.counter("rx_malformed") + pair.receiver.counter("rx_stray"); };
  const std::uint64_t before = pair.receiver.counter("rx_packets");
  constexpr std::size_t kCount = 200;
  for (std::size_t size = 1; size <= kCount; ++size) {
    check(sendto(socket.get(), pattern(size, size).data(), size, 0, target.get(), target.size()));
    wait_until([&] { return pair.receiver.has_no_entry() && pair.receiver.counter("rx_packets") >= before + size; });
  }
  EXPECT_GE(dropped(), kCount);
  EXPECT_EQ(pair.receiver.counter("unexpected_messages"), 0U);
  pair.transfer(kMiB);
}

// The tests are root only in a user namespace.
TEST(WithoutPrivilege, AskingForXdpFailsAndNamesWhatIsMissing) {
  set("FI_UET_DATAPATH", "xdp");
  const Site site;
  fid_ep* endpoint = nullptr;
  testing::internal::CaptureStderr();
  EXPECT_EQ(fi_endpoint(site.domain.get(), site.info.get(), &endpoint, nullptr), -FI_EINVAL);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::ContainsRegex("FI_UET_DATAPATH=xdp needs (CAP_BPF|.*CONFIG_XDP_SOCKETS|.*--enable-xdp)"));
}

}  // namespace
}  // namespace uet::test
