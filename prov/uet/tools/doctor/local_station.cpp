#include "tools/doctor/local_station.hpp"

#include "net/udp/udp_datapath.hpp"
#include "tools/common/descriptor_limit.hpp"
#include "tools/doctor/udp_socket.hpp"
#include "tss/key.hpp"
#include "util/wait.hpp"
#include "wire/extensions.hpp"

namespace uet::doctor {
namespace {

constexpr unsigned kEphemeralSample = 32;
/// Enough to find one dead path among a dozen.
constexpr unsigned kLeastSources = 64;

/// How a probe's payload starts. Zeros follow.
struct Stamp {
  /// PDS type 0 is reserved, so neither a job nor the dissector takes a probe for UET.
  std::uint32_t zeros = 0;
  std::uint32_t id = 0;
  std::uint64_t token = 0;
};
static_assert(net::kIpv6.header_size + sizeof(Stamp) <= kSmallProbe);

}  // namespace

LocalStation::LocalStation(const fabric::Settings& settings, const net::Interface& interface)
    : profile_{.ip = interface.ip,
               .mtu = interface.mtu,
               .job = static_cast<std::uint32_t>(settings.core.job),
               .crc = settings.core.security.crc,
               .trimming = settings.classes.trimming,
               .dscp_data = settings.classes.data,
               .dscp_control = settings.classes.control,
               .dscp_trimmed = settings.classes.trimmed,
               .dscp_trimmed_last_hop = settings.classes.trimmed_last_hop,
               .first_port = settings.port_range.value_or(fabric::PortRange{}).first,
               .last_port = settings.port_range.value_or(fabric::PortRange{}).last},
      entropy_ports_{settings.entropy_ports} {
  if (const auto& source = settings.core.security.keys) {
    const tss::Keys& keys = source->keys();
    profile_.key_ids = {keys.front().id(), keys.back().id()};
  }
}

Ports LocalStation::open(const net::Ip& peer, std::uint64_t token) {
  allow_all_descriptors();
  peer_ = peer;
  token_ = token;
  listening_.clear();
  sources_.clear();
  readable_.clear();

  Ports ports;
  const std::size_t span = profile_.last_port - profile_.first_port;
  const std::size_t count = profile_.first_port == 0 ? kEphemeralSample : std::min(span + 1, kMostPorts);
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t offset = count == 1 ? 0 : span * index / (count - 1);
    bind_into(listening_, ports.listening, static_cast<std::uint16_t>(profile_.first_port + offset));
  }
  for (unsigned index = 0; index < std::max(entropy_ports_, kLeastSources); ++index) {
    bind_into(sources_, ports.sources, 0);
  }
  for (const auto& [port, socket] : listening_) readable_.push_back({.fd = socket.get(), .events = POLLIN});
  return ports;
}

int LocalStation::send(std::span<const Probe> probes) {
  const net::Family& family = net::family_of(profile_.ip);
  int error = 0;
  for (const Probe& probe : probes) {
    std::vector<std::byte> payload(std::max(probe.size, kSmallProbe) - family.header_size);
    const Stamp stamp{.id = probe.id, .token = token_};
    std::memcpy(payload.data(), &stamp, sizeof stamp);
    const int result = send_with(sources_.at(probe.source_port), {peer_, probe.destination_port}, payload, family.level,
                                 family.traffic_class, int{probe.traffic_class});
    if (result != 0) error = result;
  }
  return error;
}

std::vector<Arrival> LocalStation::collect(Duration patience) {
  const Time deadline = std::chrono::steady_clock::now() + patience;
  std::vector<Arrival> arrivals;
  do {
    wait_until(readable_, deadline);
    read_into(arrivals);
  } while (arrivals.empty() && std::chrono::steady_clock::now() < deadline);
  return arrivals;
}

std::uint16_t LocalStation::packet_size() {
  const auto datapath =
      net::open_udp({profile_.ip}, std::make_shared<net::EntropyPorts>(profile_.ip, 1, net::TrafficClasses{}));
  const std::size_t payload = std::min(datapath->max_packet_size({peer_, 1}), wire::kMaxPacketSize);
  return static_cast<std::uint16_t>(payload + net::family_of(peer_).header_size);
}

void LocalStation::bind_into(Sockets& sockets, PortSet& set, std::uint16_t port) const try {
  FileDescriptor socket = open_udp_socket({profile_.ip, port});
  const std::uint16_t bound = net::bound_address(socket).port;
  sockets.emplace(bound, std::move(socket));
  set.ports.at(set.count++) = bound;
} catch (const std::system_error& error) {
  if (error.code() != std::errc::address_in_use && error.code() != std::errc::permission_denied) throw;
}

void LocalStation::read_into(std::vector<Arrival>& arrivals) {
  auto polled = readable_.begin();
  for (const auto& [port, socket] : listening_) {
    if ((polled++)->revents == 0) continue;
    for (std::size_t room = kMostBatchProbes - arrivals.size(); room > 0; --room) {
      Stamp stamp;
      const auto datagram = net::receive_datagram(socket, std::as_writable_bytes(std::span{&stamp, 1}));
      if (!datagram) break;
      if (stamp.token == token_) arrivals.push_back({stamp.id, datagram->traffic_class});
    }
  }
}

}  // namespace uet::doctor
