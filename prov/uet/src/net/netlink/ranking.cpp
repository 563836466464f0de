#include "net/netlink/ranking.hpp"

#include <net/if.h>

#include <algorithm>
#include <initializer_list>
#include <tuple>

namespace uet::net {

LinkKind classify(std::string_view type, unsigned flags, bool has_hardware_port) noexcept {
  const auto is_one_of = [type](std::initializer_list<std::string_view> types) {
    return std::ranges::contains(types, type);
  };
  if (flags & IFF_LOOPBACK) return LinkKind::kLoopback;
  if (flags & IFF_POINTOPOINT) return LinkKind::kTunnel;
  if (is_one_of({"", "bond", "team", "vlan", "macvlan", "ipvlan", "ipoib", "dsa"})) return LinkKind::kHardware;
  if (is_one_of({"veth", "netkit"})) return LinkKind::kVeth;
  if (type == "bridge") return has_hardware_port ? LinkKind::kHardware : LinkKind::kContainerBridge;
  return LinkKind::kTunnel;
}

void rank(std::vector<Interface>& interfaces) {
  std::ranges::stable_sort(interfaces, {}, [](const Interface& interface) {
    const std::uint64_t slowness = ~interface.hardware.bits_per_second;
    return std::tuple{!interface.usable,     interface.kind,      is_loopback(interface.ip),      slowness,
                      !interface.ip.is_v4(), interface.secondary, interface.subnet().base().bytes};
  });
}

bool is_worth_listing(const Interface& candidate, const Interface& better) noexcept {
  if (better.usable && !candidate.usable) return false;
  if (candidate.subnet() != better.subnet()) return true;
  return candidate.name != better.name && candidate.kind == better.kind &&
         candidate.hardware.bits_per_second == better.hardware.bits_per_second;
}

}  // namespace uet::net
