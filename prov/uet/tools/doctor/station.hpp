// One end of a path that is being checked. These structures cross the control channel as they are.
#pragma once

#include <array>
#include <vector>

#include "net/address.hpp"
#include "util/bytes.hpp"
#include "util/time.hpp"

namespace uet::doctor {

inline constexpr std::size_t kMostPorts = 256;
/// A batch fits the smallest receive buffer that kernels give.
inline constexpr std::size_t kMostBatchProbes = 64;
inline constexpr std::size_t kMostBatchBytes = 32 * kKiB;
/// As all sizes here, it includes the IP and UDP headers.
inline constexpr std::uint16_t kSmallProbe = 64;

struct PortSet {
  std::vector<std::uint16_t> list() const {
    return {ports.begin(), ports.begin() + std::min<std::size_t>(count, ports.size())};
  }

  std::uint16_t count = 0;
  std::array<std::uint16_t, kMostPorts> ports{};
};

/// What a job on the host would use.
struct Profile {
  net::Ip ip;
  std::uint32_t mtu = 0;
  std::uint32_t job = 0;
  /// Sessions are opened with the first, and accepted with either. Zero is no key.
  std::array<std::uint32_t, 2> key_ids{};
  std::uint8_t crc = 0;
  std::uint8_t trimming = 0;
  std::uint8_t dscp_data = 0;
  std::uint8_t dscp_control = 0;
  std::uint8_t dscp_trimmed = 0;
  std::uint8_t dscp_trimmed_last_hop = 0;
  /// FI_UET_PORT_RANGE, or zeros.
  std::uint16_t first_port = 0;
  std::uint16_t last_port = 0;
  std::uint16_t unused = 0;
};

struct Ports {
  PortSet listening;
  PortSet sources;
};

struct Probe {
  std::uint32_t id = 0;
  std::uint16_t source_port = 0;
  std::uint16_t destination_port = 0;
  std::uint16_t size = kSmallProbe;
  std::uint16_t traffic_class = 0;
};

struct Arrival {
  std::uint32_t id = 0;
  std::uint32_t traffic_class = 0;
};

class Station {
 public:
  virtual ~Station() = default;

  /// Binds ports, for probes to and from `peer` alone. Probes carry `token`, which tells them from other packets.
  virtual Ports open(const net::Ip& peer, std::uint64_t token) = 0;
  /// Takes one batch. Returns the errno of a probe that the kernel refused, or 0.
  virtual int send(std::span<const Probe> probes) = 0;
  /// Returns up to a batch of those that have come, and waits up to `patience` for the first.
  virtual std::vector<Arrival> collect(Duration patience) = 0;
  /// The size of the packets that the provider would send to the peer now.
  virtual std::uint16_t packet_size() = 0;
};

}  // namespace uet::doctor
