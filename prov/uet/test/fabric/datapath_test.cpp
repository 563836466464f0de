#include <poll.h>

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

/// Sends three bursts in a volley, the last of one short packet, and expects each packet to arrive as it was cut.
void expect_volley_to_arrive(net::Datapath& datapath, std::size_t packet_size) {
  std::vector<std::byte> bytes(6 * packet_size + 100);
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(i % 251);
  // Each packet has a header that lies apart from its payload.
  std::vector<std::vector<std::byte>> headers;
  std::vector<iovec> pieces;
  for (std::size_t start = 0; start < bytes.size(); start += packet_size) {
    pieces.push_back({headers.emplace_back(&bytes[start], &bytes[start + 50]).data(), 50});
    pieces.push_back({&bytes[start + 50], std::min(packet_size, bytes.size() - start) - 50});
  }
  const auto burst = [&](std::size_t first_piece, std::size_t count, std::size_t size) {
    return net::Burst{.destination = datapath.address(),
                      .entropy = net::Entropy::kQuickest,
                      .packet_size = packet_size,
                      .size = size,
                      .pieces = std::span{pieces}.subspan(first_piece, count)};
  };
  datapath.send_volley(std::array{burst(0, 6, 3 * packet_size), burst(6, 6, 3 * packet_size), burst(12, 2, 100)});

  std::vector<std::byte> received;
  pollfd socket{.fd = datapath.wait_fds().front(), .events = POLLIN};
  while (received.size() < bytes.size() && poll(&socket, 1, 10'000) == 1) {
    const net::Batch batch = datapath.receive({}).value();
    EXPECT_EQ(batch.packet_size, std::min(packet_size, bytes.size() - received.size()));
    received.append_range(batch.whole.bytes);
  }
  EXPECT_EQ(received, bytes);
}

std::unique_ptr<net::KernelDatapath> open_alone(const net::Address& local) {
  return net::open_udp(local, std::make_shared<net::EntropyPorts>(local.ip, 1, net::TrafficClasses{}));
}

TEST_P(Datapath, AVolleyArrivesWholeAndInOrder) {
  const auto datapath = open_alone(address(GetParam(), 0));
  // The later ones leave from a connected port.
  for (int round = 0; round < 4; ++round) {
    for (const std::size_t packet_size : {1400, 8900}) expect_volley_to_arrive(*datapath, packet_size);
  }
}

TEST(DatapathIPv4, AVolleyArrivesWhereSegmentationIsRefused) {
  const auto datapath = open_alone(address("127.0.0.1", 0));
  const int on = 1;
  for (const int socket : udp_sockets()) check(setsockopt(socket, SOL_SOCKET, SO_NO_CHECK, &on, sizeof on));
  for (int round = 0; round < 2; ++round) expect_volley_to_arrive(*datapath, 8900);
  Counters counters;
  datapath->report(counters);
  EXPECT_EQ(counters.tx_gso_refusals, 1U);
}

TEST_P(Datapath, AVolleyArrivesThoughAnErrorAboutAnotherPeerWaits) {
  const auto datapath = open_alone(address(GetParam(), 0));
  const net::Address nobody = address(GetParam(), 9);
  std::byte byte{};
  const iovec piece{&byte, 1};
  datapath->send(
      {.destination = nobody, .entropy = net::Entropy::kQuickest, .packet_size = 1, .size = 1, .pieces = {&piece, 1}});
  expect_volley_to_arrive(*datapath, 8900);
  EXPECT_EQ(datapath->refusals(nobody).size(), 1U);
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
