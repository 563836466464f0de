#include "net/netlink/discovery.hpp"

#include <linux/if.h>
#include <netlink/cache.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>

#include <memory>

#include "net/netlink/hardware.hpp"
#include "net/netlink/lock.hpp"
#include "net/netlink/ranking.hpp"
#include "net/netlink/socket.hpp"
#include "net/socket_address.hpp"
#include "util/file_descriptor.hpp"

namespace uet::net {
namespace {

/// The objects of one netlink dump, valid while it lives.
template <class Object>
class Dump {
 public:
  explicit Dump(auto allocate_cache) {
    nl_cache* cache = nullptr;
    check_netlink(allocate_cache(&cache));
    cache_.reset(cache);
    for (nl_object* object = nl_cache_get_first(cache); object; object = nl_cache_get_next(object)) {
      objects_.push_back(reinterpret_cast<Object*>(object));
    }
  }

  const std::vector<Object*>& objects() const noexcept { return objects_; }

 private:
  std::unique_ptr<nl_cache, void (*)(nl_cache*)> cache_{nullptr, nl_cache_free};
  std::vector<Object*> objects_;
};

LinkKind kind_of(rtnl_link* link, const std::vector<rtnl_link*>& links) {
  const bool has_hardware_port = std::ranges::any_of(links, [&](rtnl_link* port) {
    return rtnl_link_get_master(port) == rtnl_link_get_ifindex(link) && kind_of(port, {}) == LinkKind::kHardware;
  });
  const char* type = rtnl_link_get_type(link);
  return classify(type ? type : "", rtnl_link_get_flags(link), has_hardware_port);
}

std::optional<Ip> local_ip(rtnl_addr* address) noexcept {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  const nl_addr* local = rtnl_addr_get_local(address);
  if (!local || nl_addr_fill_sockaddr(local, reinterpret_cast<sockaddr*>(&storage), &size) < 0) return std::nullopt;
  const auto parsed = from_sockaddr(&storage);
  return parsed ? std::optional{parsed->ip} : std::nullopt;
}

Interface describe(const Ip& ip, rtnl_addr* address, rtnl_link* link, LinkKind kind) {
  // IFF_RUNNING follows the carrier by up to a second, which a job started with its container would notice.
  constexpr unsigned kCarrying = IFF_UP | IFF_LOWER_UP;
  const unsigned address_flags = rtnl_addr_get_flags(address);
  const std::string name = rtnl_link_get_name(link);
  std::array<char, 64> link_address{};
  return {
      .name = name,
      .ip = ip,
      .prefix_length = static_cast<unsigned>(rtnl_addr_get_prefixlen(address)),
      .kind = kind,
      .usable = (rtnl_link_get_flags(link) & kCarrying) == kCarrying && !(address_flags & IFA_F_TENTATIVE),
      .secondary = (address_flags & (IFA_F_SECONDARY | IFA_F_DEPRECATED)) != 0,
      .mtu = rtnl_link_get_mtu(link),
      .link_address = nl_addr2str(rtnl_link_get_addr(link), link_address.data(), link_address.size()),
      // The speed that a virtual device reports is made up.
      .hardware = kind == LinkKind::kHardware ? query_hardware(name) : Hardware{},
  };
}

}  // namespace

std::vector<Interface> discover_interfaces() {
  const std::scoped_lock lock{libnl_mutex};
  const auto socket = connect_to_routing();
  const Dump<rtnl_link> links{[&](nl_cache** cache) { return rtnl_link_alloc_cache(socket.get(), AF_UNSPEC, cache); }};
  const Dump<rtnl_addr> addresses{[&](nl_cache** cache) { return rtnl_addr_alloc_cache(socket.get(), cache); }};

  std::vector<Interface> interfaces;
  for (rtnl_addr* address : addresses.objects()) {
    const auto ip = local_ip(address);
    const auto link = std::ranges::find(links.objects(), rtnl_addr_get_ifindex(address), rtnl_link_get_ifindex);
    if (!ip || is_link_local(*ip) || link == links.objects().end()) continue;
    interfaces.push_back(describe(*ip, address, *link, kind_of(*link, links.objects())));
  }
  return interfaces;
}

std::optional<Ip> route_source(const Address& destination) {
  // Connecting a UDP socket sends nothing, and applies the same routing rules as a send.
  SocketAddress address{destination};
  const FileDescriptor socket{::socket(address.family(), SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  if (socket.get() < 0 && errno == EAFNOSUPPORT) return std::nullopt;
  socklen_t size = address.size();
  if (connect(check_errno(socket.get(), "socket"), address.get(), size) < 0) return std::nullopt;
  check_errno(getsockname(socket.get(), address.get(), &size), "getsockname");
  return from_sockaddr(address.get())->ip;
}

}  // namespace uet::net
