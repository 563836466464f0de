#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "net/netlink/subnet.hpp"

namespace uet::net {

/// In order of how likely it is that other hosts can be reached through the link.
enum class LinkKind : std::uint8_t {
  kHardware,  ///< A NIC, or a bond, VLAN or bridge on top of one.
  kVeth,      ///< All that a container has.
  kTunnel,    ///< Also any other virtual device.
  kContainerBridge,
  kLoopback,
};

struct PciAddress {
  std::uint16_t domain = 0;
  std::uint8_t bus = 0;
  std::uint8_t device = 0;
  std::uint8_t function = 0;
};

/// What the driver says. Unknown parts are empty or zero.
struct Hardware {
  std::string driver;
  std::string firmware;
  std::optional<PciAddress> pci;
  std::uint64_t bits_per_second = 0;
};

/// One IP address of a network device.
struct Interface {
  Subnet subnet() const noexcept { return {ip, prefix_length}; }

  std::string name;
  Ip ip;
  unsigned prefix_length = 0;
  LinkKind kind = LinkKind::kHardware;
  bool usable = true;      ///< It is up, has a carrier, and the address can be bound.
  bool secondary = false;  ///< An alias, or an IPv6 address that will expire.
  unsigned mtu = 0;
  std::string link_address;
  Hardware hardware;
};

}  // namespace uet::net
