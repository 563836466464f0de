// The xdp datapath by itself, with no protocol on it. UET_TEST_DATAPATH=xdp runs these.
#include <net/if.h>
#include <netpacket/packet.h>
#include <poll.h>

#include <fstream>
#include <set>

#include "net/xdp/checksum.hpp"
#include "net/xdp/frame.hpp"
#include "net/xdp/steering.hpp"
#include "net/xdp/xdp_datapath.hpp"
#include "test/fabric/cables.hpp"
#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

constexpr net::TrafficClasses kXdpClasses{.trimming = true, .data = 10, .control = 46};
constexpr unsigned kXdpPorts = 8;

struct Received : net::Packet {
  Buffer payload;
};

/// A datapath on a cable.
class Tap {
 public:
  static Tap udp(const Cable& cable) { return Tap{{kernel_on(cable)}}; }
  static Tap xdp(const Cable& cable, bool multi_buffer = true) {
    return Tap{net::xdp::open(kernel_on(cable), {cable.device, multi_buffer})};
  }

  net::Datapath* operator->() const { return opened.datapath.get(); }

  Counters counters() const {
    Counters counters;
    (*this)->report(counters);
    return counters;
  }

  void send(const Tap& to, const Buffer& payload, unsigned entropy = 2,
            net::TrafficClass traffic = net::TrafficClass::kData) const {
    auto* start = const_cast<std::uint8_t*>(payload.data());
    const std::size_t first = payload.size() / 3;
    const std::array pieces{iovec{start, first}, iovec{start + first, payload.size() - first}};
    (*this)->send({to->address(), static_cast<net::Entropy>(entropy), traffic, payload.size(), payload.size(), pieces});
    wait_until([&] { return (*this)->flush(); });
  }

  std::optional<Received> poll() const {
    const std::optional<net::Batch> batch = (*this)->receive(std::chrono::steady_clock::now());
    if (!batch) return std::nullopt;
    const auto* start = reinterpret_cast<const std::uint8_t*>(batch->whole.bytes.data());
    return Received{batch->whole, {start, start + batch->whole.bytes.size()}};
  }

  Received next() const {
    std::optional<Received> packet;
    wait_until([&] { return (packet = poll()).has_value(); });
    return *packet;
  }

  /// Keeps sending until a packet that left by AF_XDP has arrived.
  void reach(const Tap& to) const {
    std::uint64_t attempt = 0;
    std::set<Buffer> by_xdp;
    wait_until([&] {
      const Buffer payload = pattern(16, ++attempt);
      if (leaves_by_xdp(to, payload)) by_xdp.insert(payload);
      ::poll(nullptr, 0, 1);
      bool arrived = false;
      while (const std::optional<Received> packet = to.poll()) arrived |= by_xdp.contains(packet->payload);
      return arrived;
    });
  }

  bool leaves_by_xdp(const Tap& to, const Buffer& payload) const {
    const std::uint64_t before = counters().tx_xdp_packets;
    send(to, payload);
    return counters().tx_xdp_packets > before;
  }

  net::xdp::Opened opened;

 private:
  explicit Tap(net::xdp::Opened datapath) : opened{std::move(datapath)} {}

  static std::unique_ptr<net::KernelDatapath> kernel_on(const Cable& cable) {
    return net::open_udp({cable.ip}, std::make_shared<net::EntropyPorts>(cable.ip, kXdpPorts, kXdpClasses));
  }
};

class Xdp : public EitherFamily {
 protected:
  static bool is_v4() { return address(GetParam(), 0).ip.is_v4(); }
  static std::size_t largest_payload(std::size_t mtu = 9000) { return mtu - (is_v4() ? 28 : 48); }
  static std::string family() { return is_v4() ? "ip" : "ip6"; }
  static Cable add_cable(unsigned queues = 1) { return Cables::instance().add(is_v4(), queues); }
  static bool has_program(const Cable& cable) { return run("ip link show " + cable.device).contains("prog/xdp"); }

  /// Has the ends find each other by ARP or neighbour discovery.
  void forget_neighbours() const {
    for (const Cable& cable : {near, far}) ip("neighbour flush nud permanent dev " + cable.device);
  }

  /// As the near cable would send it.
  Buffer frame_for(const Tap& to, const Buffer& payload, std::uint8_t dscp = 0, std::uint8_t ecn = 0) const {
    Buffer frame(net::xdp::headers_size(near.ip) + payload.size());
    const iovec piece{const_cast<std::uint8_t*>(payload.data()), payload.size()};
    const MutableBytes whole = std::as_writable_bytes(std::span{frame});
    const net::Hop hop{{2, 0, 0, 0, 0, static_cast<std::uint8_t>(far.number)}, {2, 0, 0, 0, 0, 1}};
    const auto traffic_class = static_cast<std::uint8_t>(dscp << net::TrafficClasses::kDscpShift | ecn);
    net::xdp::write_frame({hop, {near.ip, 7}, to->address(), traffic_class}, {&piece, 1}, {&whole, 1});
    return frame;
  }

  void inject_at_far(const Buffer& frame) const {
    const FileDescriptor socket{check_errno(::socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0), "socket")};
    const sockaddr_ll port{.sll_family = AF_PACKET, .sll_ifindex = static_cast<int>(if_nametoindex(far.port.c_str()))};
    check(sendto(socket.get(), frame.data(), frame.size(), 0, reinterpret_cast<const sockaddr*>(&port), sizeof port));
  }

  Cable near = add_cable();
  Cable far = add_cable();
};
UET_FOR_EACH_FAMILY(Xdp);

TEST_P(Xdp, CarriesEverySizeToItselfAndToTheKernel) {
  const Tap sender = Tap::xdp(near);
  for (const Tap& receiver : {Tap::xdp(far), Tap::udp(far)}) {
    sender.reach(receiver);
    const std::uint64_t before = receiver.counters().rx_xdp_packets;
    const std::size_t largest = sender->max_packet_size(receiver->address());
    std::uint64_t count = 0;
    for (std::size_t size = largest; size > 0; size -= size > 200 ? 13 : 1, ++count) {
      ASSERT_TRUE(sender.leaves_by_xdp(receiver, pattern(size, size)));
      ASSERT_EQ(receiver.next().payload, pattern(size, size));
    }
    EXPECT_EQ(receiver.counters().rx_xdp_packets - before, receiver.opened.has_queues ? count : 0);
  }
  EXPECT_THAT(sender.opened.description, testing::HasSubstr("native XDP, 0 of 1 queues in zero-copy mode"));
}

TEST_P(Xdp, LeavesUnfinishedChecksumsToTheKernelAndTakesFinishedOnes) {
  const Tap sender = Tap::udp(near);
  const Tap receiver = Tap::xdp(far);
  sender.send(receiver, pattern(1001));
  EXPECT_EQ(receiver.next().payload, pattern(1001));
  EXPECT_EQ(receiver.counters().rx_xdp_packets, 0U);

  run("ethtool -K " + near.device + " tx off");
  sender.send(receiver, pattern(1001));
  EXPECT_EQ(receiver.next().payload, pattern(1001));
  EXPECT_EQ(receiver.counters().rx_xdp_packets, 1U);
  EXPECT_EQ(receiver.counters().rx_bad_checksums, 0U);
}

TEST_P(Xdp, AFinishedChecksumThatLooksUnfinishedKeepsItsPlace) {
  const Tap receiver = Tap::xdp(far);
  const std::size_t headers = net::xdp::headers_size(far.ip);
  const std::size_t addresses = is_v4() ? 8 : 32;
  for (const std::size_t size : {33, 248, 1001}) {
    Buffer payload = pattern(size);
    payload[0] = payload[1] = 0;
    Buffer frame = frame_for(receiver, payload);
    const auto checksum_of = [&] { return static_cast<std::uint16_t>(frame[headers - 2] << 8U | frame[headers - 1]); };
    const std::uint16_t complement =
        net::xdp::Checksum{}
            .add(IPPROTO_UDP)
            .add(static_cast<std::uint16_t>(size + 8))
            .add(std::as_bytes(std::span{frame}).subspan(headers - 8 - addresses, addresses))
            .value();
    // Adding this word to the payload turns its checksum into the pseudo-header's sum.
    const auto word = static_cast<std::uint16_t>(~net::xdp::Checksum{}.add(checksum_of()).add(complement).value());
    payload[0] = static_cast<std::uint8_t>(word >> 8U);
    payload[1] = static_cast<std::uint8_t>(word);
    frame = frame_for(receiver, payload);
    ASSERT_EQ(checksum_of() + complement, UINT16_MAX);

    inject_at_far(frame_for(receiver, pattern(5)));
    inject_at_far(frame);
    EXPECT_EQ(receiver.next().payload, pattern(5));
    EXPECT_EQ(receiver.next().payload, payload);
  }
  EXPECT_EQ(receiver.counters().rx_xdp_packets, 6U);
}

TEST_P(Xdp, CountsAndDropsBadChecksums) {
  const Tap receiver = Tap::xdp(far);
  Buffer frame = frame_for(receiver, pattern(100));
  frame.back() ^= 1U;
  inject_at_far(frame);
  inject_at_far(frame_for(receiver, pattern(7)));
  EXPECT_EQ(receiver.next().payload, pattern(7));
  EXPECT_EQ(receiver.counters().rx_bad_checksums, 1U);
}

TEST_P(Xdp, SeesTrimmedPackets) {
  const Tap receiver = Tap::xdp(far);
  for (const auto& [dscp, trim] : {std::pair{kXdpClasses.trimmed, net::Trim::kInFabric},
                                   std::pair{kXdpClasses.trimmed_last_hop, net::Trim::kLastHop}}) {
    Buffer frame = frame_for(receiver, pattern(4000), dscp);
    frame.resize(net::xdp::headers_size(far.ip) + 32);
    inject_at_far(frame);
    const Received packet = receiver.next();
    EXPECT_EQ(packet.trim, trim);
    EXPECT_EQ(packet.payload, pattern(32));
  }
  EXPECT_EQ(receiver.counters().rx_xdp_packets, 2U);
}

TEST_P(Xdp, SendsDscpAndEcnAndSeesMarks) {
  const Tap sender = Tap::xdp(near);
  const Tap receiver = Tap::xdp(far);
  sender.reach(receiver);
  const std::string capable = family() + " ecn ect0 " + family() + " dscp ";
  Cables::on_bridge(capable + "10 udp length 18 accept");
  Cables::on_bridge(capable + "46 udp length 54 accept");
  Cables::on_bridge("meta l4proto udp drop");
  sender.send(receiver, pattern(11));
  for (const auto& [traffic, size] : {std::pair{net::TrafficClass::kData, 10}, {net::TrafficClass::kControl, 46}}) {
    sender.send(receiver, pattern(size), 2, traffic);
    const Received packet = receiver.next();
    EXPECT_EQ(packet.payload, pattern(size));
    EXPECT_FALSE(packet.congestion_experienced);
  }
  inject_at_far(frame_for(receiver, pattern(8), 10, net::TrafficClasses::kEcnMask));
  EXPECT_TRUE(receiver.next().congestion_experienced);
}

TEST_P(Xdp, EachEntropyValueHasItsOwnPortAndKeepsItsOrder) {
  const Tap sender = Tap::xdp(near);
  const Tap receiver = Tap::xdp(far);
  sender.reach(receiver);
  const unsigned count = sender->entropy_count();
  std::map<unsigned, std::uint16_t> ports;
  for (unsigned packet = 0; packet < 500; ++packet) sender.send(receiver, pattern(999, packet), packet % count);
  for (unsigned packet = 0; packet < 500; ++packet) {
    const Received received = receiver.next();
    ASSERT_EQ(received.payload, pattern(999, packet));
    EXPECT_EQ(ports.try_emplace(packet % count, received.source.port).first->second, received.source.port);
  }
  EXPECT_EQ(ports[0], sender->address().port);
  std::set<std::uint16_t> distinct;
  for (const auto& [entropy, port] : ports) distinct.insert(port);
  EXPECT_EQ(distinct.size(), count);
}

TEST_P(Xdp, WakesASleeperAndNeverOverstatesAWait) {
  const Tap receiver = Tap::xdp(far);
  const auto readable = [&] {
    return std::ranges::any_of(receiver->wait_fds(), [](int fd) { return is_readable(fd); });
  };
  EXPECT_FALSE(readable());
  const Time start = std::chrono::steady_clock::now();
  inject_at_far(frame_for(receiver, pattern(1000)));
  wait_until(readable);
  const Time seen = std::chrono::steady_clock::now();
  receiver.next();
  const Duration least = std::chrono::steady_clock::now() - seen;
  const Duration waited = receiver->waited();
  EXPECT_GE(waited, least);
  EXPECT_LE(waited, std::chrono::steady_clock::now() - start);
}

TEST_P(Xdp, AFullRingDropsCountsAndRecovers) {
  const Tap sender = Tap::xdp(near);
  const Tap receiver = Tap::xdp(far);
  sender.reach(receiver);
  const Buffer payload = pattern(sender->max_packet_size(receiver->address()));
  const std::size_t fitting = receiver->receive_capacity() / payload.size();
  for (std::size_t packet = 0; packet < fitting; ++packet) sender.send(receiver, payload);
  wait_until([&] { return receiver->backlog() > 0.9; });
  EXPECT_EQ(receiver.counters().rx_xdp_dropped, 0U);
  wait_until([&] { return sender.send(receiver, payload), receiver.counters().rx_xdp_dropped > 0; });
  while (receiver.poll()) continue;
  sender.reach(receiver);
}

TEST_P(Xdp, AnEndpointThatDoesNotReadLeavesRoomForItsNeighbours) {
  const Tap sender = Tap::xdp(near);
  const Tap idle = Tap::xdp(far);
  const Tap busy = Tap::xdp(far);
  sender.reach(busy);
  for (int i = 0; i < 20'000; ++i) sender.send(idle, pattern(100));
  ASSERT_GT(idle.counters().rx_xdp_dropped, 0U);
  sender.send(busy, pattern(200));
  EXPECT_EQ(busy.next().payload, pattern(200));
}

TEST_P(Xdp, WithoutMultiBufferPacketsAreSmallerAndLargeOnesStillArrive) {
  const Tap small = Tap::xdp(near, false);
  const Tap large = Tap::xdp(far);
  small.reach(large);
  large.reach(small);
  const std::size_t limit = small->max_packet_size(large->address());
  EXPECT_THAT(limit, testing::AllOf(testing::Gt(3000U), testing::Lt(4096U)));
  EXPECT_TRUE(small.leaves_by_xdp(large, pattern(limit)));
  EXPECT_EQ(large.next().payload, pattern(limit));

  const std::uint64_t before = small.counters().rx_xdp_packets;
  for (const std::size_t size : {limit, limit + 1, largest_payload()}) {
    large.send(small, pattern(size));
    EXPECT_EQ(small.next().payload, pattern(size));
  }
  EXPECT_EQ(small.counters().rx_xdp_packets, before + 1);
}

TEST_P(Xdp, UsesGenericModeWhereTheDriverHasNone) {
  ip("link add upper up address 02:00:00:00:01:01 type bridge");
  ip("link set " + far.device + " master upper");
  const Cable bridge{.ip = address(is_v4() ? "10.9.0.200" : "fd09::200", 0).ip, .device = "upper"};
  add_address("upper", net::to_string(bridge.ip));
  ip("neighbour add " + net::to_string(bridge.ip) + " lladdr 02:00:00:00:01:01 dev " + near.device);
  const Tap receiver = Tap::xdp(bridge);
  EXPECT_THAT(receiver.opened.description, testing::HasSubstr("generic XDP"));
  const Tap sender = Tap::xdp(near);
  sender.reach(receiver);
  const std::uint64_t before = receiver.counters().rx_xdp_packets;
  sender.send(receiver, pattern(8000));
  EXPECT_EQ(receiver.next().payload, pattern(8000));
  EXPECT_EQ(receiver.counters().rx_xdp_packets, before + 1);
}

TEST_P(Xdp, TheKernelSendsUntilItHasResolvedTheNeighbour) {
  forget_neighbours();
  const Tap sender = Tap::xdp(near);
  const Tap receiver = Tap::xdp(far);
  sender->max_packet_size(receiver->address());
  EXPECT_FALSE(sender.leaves_by_xdp(receiver, pattern(8)));
  const Received first = receiver.next();
  EXPECT_EQ(first.payload, pattern(8));
  sender.reach(receiver);
  sender.send(receiver, pattern(9));
  EXPECT_EQ(receiver.next().source, first.source);
}

TEST_P(Xdp, FollowsChangedMacAddresses) {
  const Tap sender = Tap::xdp(near);
  const Tap receiver = Tap::udp(far);
  sender.reach(receiver);
  ip("link set " + far.device + " address 02:00:00:00:02:02");
  ip("link set " + near.device + " address 02:00:00:00:03:03");
  ip("neighbour replace " + net::to_string(far.ip) + " lladdr 02:00:00:00:02:02 dev " + near.device);
  Cables::on_bridge("ether saddr " + near.mac + " drop");
  sender.reach(receiver);
}

TEST_P(Xdp, HasTheKernelCheckAStaleNeighbour) {
  forget_neighbours();
  const std::string timers = std::string{"/proc/sys/net/ipv"} + (is_v4() ? "4" : "6") + "/neigh/" + near.device;
  std::ofstream{timers + "/delay_first_probe_time"} << 0;
  std::ofstream{timers + "/retrans_time_ms"} << 20;
  ip("neighbour replace " + net::to_string(far.ip) + " lladdr 02:00:00:00:02:02 nud stale dev " + near.device);
  const Tap sender = Tap::xdp(near);
  const Tap receiver = Tap::udp(far);
  wait_until([&] { return sender->max_packet_size(receiver->address()), sender.leaves_by_xdp(receiver, pattern(8)); });
  sender.reach(receiver);
  EXPECT_THAT(run("ip neighbour show dev " + near.device), testing::HasSubstr(far.mac));
}

TEST_P(Xdp, FollowsARouteToAGatewayAndItsMtu) {
  const Tap sender = Tap::xdp(near);
  const Tap receiver = Tap::udp(far);
  sender.reach(receiver);
  const std::string peer = net::to_string(far.ip);
  const std::string gateway = is_v4() ? "10.9.0.254" : "fd09::254";
  ip("neighbour replace " + peer + " lladdr 02:00:00:00:02:02 dev " + near.device);
  ip("neighbour add " + gateway + " lladdr " + far.mac + " dev " + near.device);
  ip("route add " + peer + " via " + gateway + " dev " + near.device + " mtu 2000 table 1");
  // One that is too long for the route goes in fragments.
  wait_until([&] { return !sender.leaves_by_xdp(receiver, pattern(3000)); });
  wait_until([&] { return receiver.next().payload == pattern(3000); });
  sender.reach(receiver);
  EXPECT_EQ(sender->max_packet_size(receiver->address()), largest_payload(2000));
}

TEST_P(Xdp, SurvivesTheLinkGoingDownAndUp) {
  std::ofstream{"/proc/sys/net/ipv6/conf/" + near.device + "/keep_addr_on_down"} << 1;
  const Tap sender = Tap::xdp(near);
  const Tap receiver = Tap::xdp(far);
  sender.reach(receiver);
  for (const std::string& end : {near.port, near.device}) {
    ip("link set " + end + " down");
    wait_until([&] { return !sender.leaves_by_xdp(receiver, pattern(8)); });
    ip("link set " + end + " up");
    ip("route replace " + net::to_string(far.ip) + " dev " + near.device + " table 1");
    ip("neighbour replace " + net::to_string(far.ip) + " lladdr " + far.mac + " dev " + near.device);
    sender.reach(receiver);
    receiver.reach(sender);
  }
}

TEST_P(Xdp, ReceivesOnEveryQueue) {
  constexpr unsigned kQueues = 4;
  const Cable from = add_cable(kQueues);
  const Cable to = add_cable(kQueues);
  // A veth has no RSS: a packet keeps the queue that it was sent on, and the kernel picks that by the ports.
  run("ethtool -K " + from.device + " tx off");
  const std::array receivers{Tap::xdp(to), Tap::xdp(to)};
  constexpr unsigned kSenders = 12;
  for (unsigned each = 0; each < kSenders; ++each) {
    const Tap sender = Tap::udp(from);
    for (unsigned entropy = 0; entropy < kXdpPorts; ++entropy) {
      sender.send(receivers[entropy % 2], pattern(500, entropy), entropy);
      EXPECT_EQ(receivers[entropy % 2].next().payload, pattern(500, entropy));
    }
  }
  for (const Tap& receiver : receivers) {
    EXPECT_EQ(receiver.counters().xdp_queues, kQueues);
    EXPECT_EQ(receiver.counters().rx_xdp_packets, kSenders * kXdpPorts / 2);
  }
  EXPECT_EQ(run("ethtool -S " + to.device + " | grep -c 'rx_queue_._xdp_redirect: [1-9]'"), "4\n");
}

TEST_P(Xdp, EndpointsShareAnInterfaceUntilItsSlotsRunOut) {
  const Tap sender = Tap::xdp(near);
  std::deque<Tap> taps;
  while (taps.size() < net::xdp::Steering::kSlots) taps.push_back(Tap::xdp(far));
  const Tap extra = Tap::xdp(far);
  EXPECT_FALSE(extra.opened.has_queues);
  sender.reach(extra);

  // The packet for a closed endpoint must not reach the next one in its slot.
  sender.send(taps.front(), pattern(1));
  taps.pop_front();
  taps.push_back(Tap::xdp(far));
  for (const Tap& tap : taps) sender.send(tap, pattern(100, tap->address().port));
  for (const Tap& tap : taps) {
    EXPECT_EQ(tap.next().payload, pattern(100, tap->address().port));
    EXPECT_EQ(tap.counters().rx_xdp_packets, 1U);
  }
  taps.back().reach(sender);
}

TEST_P(Xdp, PeersOnTheSameHostGoThroughTheKernel) {
  const Tap one = Tap::xdp(near);
  const Tap other = Tap::xdp(near);
  one->max_packet_size(other->address());
  EXPECT_FALSE(one.leaves_by_xdp(other, pattern(100)));
  EXPECT_EQ(other.next().payload, pattern(100));
  EXPECT_THAT(Tap::xdp({.ip = address(GetParam(), 0).ip, .device = "lo"}).opened.description,
              testing::HasSubstr("not an Ethernet interface"));
}

TEST_P(Xdp, TheProgramGoesWithTheLastEndpointAndTheNextStartsAtOnce) {
  for (int round = 0; round < 3; ++round) {
    std::optional first = Tap::xdp(near);
    std::optional second = Tap::xdp(near);
    EXPECT_TRUE(second->opened.has_queues) << second->opened.description;
    first.reset();
    EXPECT_TRUE(has_program(near));
    second->reach(Tap::udp(far));
  }
  EXPECT_FALSE(has_program(near));
}

TEST_P(Xdp, AnotherProgramStaysAndTheEndpointUsesUdp) {
  net::xdp::Steering other{1};
  other.attach(if_nametoindex(far.device.c_str()));
  const std::string before = run("ip link show " + far.device);
  {
    const Tap receiver = Tap::xdp(far);
    EXPECT_FALSE(receiver.opened.has_queues);
    EXPECT_THAT(receiver.opened.description, testing::HasSubstr("another process has an XDP program"));
    Tap::xdp(near).reach(receiver);
  }
  EXPECT_EQ(run("ip link show " + far.device), before);
}

}  // namespace
}  // namespace uet::test
