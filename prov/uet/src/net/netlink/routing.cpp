#include "net/netlink/routing.hpp"

#include <net/if.h>
#include <net/if_arp.h>
// The C library's if.h must come before the kernel's.
#include <linux/if.h>
#include <linux/neighbour.h>
#include <netlink/msg.h>

#include <cstring>
#include <span>
#include <utility>

#include "net/netlink/lock.hpp"
#include "net/netlink/socket.hpp"

namespace uet::net {
namespace {

using Request = std::unique_ptr<nl_msg, void (*)(nl_msg*)>;

Request make_request(int type, int flags, auto header) {
  Request request{nlmsg_alloc_simple(type, flags), nlmsg_free};
  if (!request) throw std::bad_alloc{};
  check_netlink(nlmsg_append(request.get(), &header, sizeof header, NLMSG_ALIGNTO));
  return request;
}

void free_under_lock(nl_sock* socket) {
  const std::scoped_lock lock{libnl_mutex};
  nl_socket_free(socket);
}

std::unique_ptr<nl_sock, void (*)(nl_sock*)> connect_under_lock() {
  const std::scoped_lock lock{libnl_mutex};
  return {connect_to_routing().release(), free_under_lock};
}

std::uint8_t address_family(const Ip& ip) noexcept { return ip.is_v4() ? AF_INET : AF_INET6; }

void put_ip(const Request& request, int type, const Ip& ip) {
  const auto bytes = std::span{ip.bytes}.last(ip.is_v4() ? 4 : 16);
  check_netlink(nla_put(request.get(), type, static_cast<int>(bytes.size()), bytes.data()));
}

/// Calls `visit` with each message of the next datagram. Returns what nl_recv does.
int read_messages(nl_sock* socket, auto visit) {
  sockaddr_nl sender{};
  unsigned char* bytes = nullptr;
  const int size = nl_recv(socket, &sender, &bytes, nullptr);
  const std::unique_ptr<void, void (*)(void*)> owner{bytes, std::free};
  int left = size;
  for (auto* message = reinterpret_cast<nlmsghdr*>(bytes); nlmsg_ok(message, left);) {
    visit(*message);
    message = nlmsg_next(message, &left);
  }
  return size;
}

/// A message with a fixed `Header`, and attributes after that.
template <class Header>
class Parsed {
 public:
  explicit Parsed(nlmsghdr& message) noexcept : message_{message} {}

  const Header* operator->() const noexcept { return static_cast<const Header*>(nlmsg_data(&message_)); }
  nlattr* find(int type) const noexcept { return nlmsg_find_attr(&message_, sizeof(Header), type); }

 private:
  nlmsghdr& message_;
};

/// Nothing unless the attribute is there, and holds one T after `skip` bytes.
template <class T>
std::optional<T> attribute_as(const nlattr* attribute, int skip = 0) noexcept {
  if (attribute == nullptr || nla_len(attribute) - skip != sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, static_cast<const char*>(nla_data(attribute)) + skip, sizeof value);
  return value;
}

std::optional<Ip> attribute_as_ip(const nlattr* attribute, int skip = 0) noexcept {
  const auto octets = attribute_as<std::array<std::uint8_t, 4>>(attribute, skip);
  return octets ? Ip::v4(*octets) : attribute_as<Ip>(attribute, skip);
}

}  // namespace

Routing::Routing(unsigned interface_index)
    : index_{static_cast<int>(interface_index)}, requests_{connect_under_lock()}, events_{connect_under_lock()} {
  const std::scoped_lock lock{libnl_mutex};
  check_netlink(nl_socket_add_memberships(events_.get(), RTNLGRP_LINK, RTNLGRP_NEIGH, RTNLGRP_IPV4_IFADDR,
                                          RTNLGRP_IPV6_IFADDR, RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE,
                                          RTNLGRP_IPV4_RULE, RTNLGRP_IPV6_RULE, RTNLGRP_NEXTHOP, RTNLGRP_NONE));
  check_netlink(nl_socket_set_nonblocking(events_.get()));
  copy_all();
}

/// A refusal is a request without answers.
void Routing::ask(nl_msg* request, auto visit_answer) {
  check_netlink(nl_send_auto(requests_.get(), request));
  bool finished = false;
  while (!finished) {
    check_netlink(read_messages(requests_.get(), [&](nlmsghdr& message) {
      if (message.nlmsg_seq != nlmsg_hdr(request)->nlmsg_seq) return;
      finished = message.nlmsg_type == NLMSG_DONE || message.nlmsg_type == NLMSG_ERROR;
      if (!finished) visit_answer(message);
    }));
  }
}

int Routing::fd() const noexcept { return nl_socket_get_fd(events_.get()); }

bool Routing::follow_changes() {
  const std::scoped_lock lock{libnl_mutex};
  bool routes_changed = false;
  // Stays set if anything throws.
  bool missed = std::exchange(missed_events_, true);
  while (true) {
    const int size = read_messages(events_.get(), [&](nlmsghdr& message) { routes_changed |= absorb(message); });
    if (size == -NLE_AGAIN || size == 0) break;
    // This is how libnl reports that the socket overflowed.
    if (size != -NLE_NOMEM) check_netlink(size);
    missed |= size < 0;
  }
  if (missed) copy_all();
  missed_events_ = false;
  return routes_changed || missed;
}

void Routing::copy_all() {
  link_ = {};
  neighbours_.clear();
  const auto take = [&](nlmsghdr& message) { absorb(message); };
  ask(make_request(RTM_GETLINK, 0, ifinfomsg{.ifi_index = index_}).get(), take);
  ask(make_request(RTM_GETNEIGH, NLM_F_DUMP, ndmsg{}).get(), take);
}

bool Routing::absorb(nlmsghdr& message) {
  if (message.nlmsg_type == RTM_NEWNEIGH || message.nlmsg_type == RTM_DELNEIGH) {
    absorb_neighbour(message);
    return false;
  }
  // A link that goes down takes its IPv4 routes with it, and they get no message of their own.
  if (message.nlmsg_type == RTM_NEWLINK || message.nlmsg_type == RTM_DELLINK) absorb_link(message);
  return true;
}

void Routing::absorb_link(nlmsghdr& message) {
  constexpr unsigned kCarrying = unsigned{IFF_UP} | IFF_LOWER_UP;
  const Parsed<ifinfomsg> link{message};
  if (link->ifi_index != index_ || link->ifi_family != AF_UNSPEC) return;
  link_ = {.is_ethernet = link->ifi_type == ARPHRD_ETHER,
           .carrying = message.nlmsg_type == RTM_NEWLINK && (link->ifi_flags & kCarrying) == kCarrying,
           .address = attribute_as<MacAddress>(link.find(IFLA_ADDRESS)).value_or(link_.address),
           .mtu = attribute_as<std::uint32_t>(link.find(IFLA_MTU)).value_or(link_.mtu)};
}

void Routing::absorb_neighbour(nlmsghdr& message) {
  constexpr unsigned kResolved = NUD_PERMANENT | NUD_NOARP | NUD_REACHABLE | NUD_STALE | NUD_DELAY | NUD_PROBE;
  const Parsed<ndmsg> entry{message};
  const std::optional<Ip> ip = attribute_as_ip(entry.find(NDA_DST));
  if (entry->ndm_ifindex != index_ || !ip || entry->ndm_family != address_family(*ip)) return;
  const auto address = attribute_as<MacAddress>(entry.find(NDA_LLADDR));
  if (message.nlmsg_type == RTM_NEWNEIGH && address && (entry->ndm_state & kResolved)) {
    neighbours_.insert_or_assign({*ip}, Neighbour{*address, entry->ndm_state == NUD_STALE});
  } else {
    neighbours_.erase({*ip});
  }
}

std::optional<Route> Routing::find_route(const IpPair& pair) {
  const std::scoped_lock lock{libnl_mutex};
  const std::uint8_t bits = pair.destination.is_v4() ? 32 : 128;
  const Request request = make_request(
      RTM_GETROUTE, 0, rtmsg{.rtm_family = address_family(pair.destination), .rtm_dst_len = bits, .rtm_src_len = bits});
  put_ip(request, RTA_DST, pair.destination);
  put_ip(request, RTA_SRC, pair.source);

  std::optional<Route> route;
  ask(request.get(), [&](nlmsghdr& message) {
    const Parsed<rtmsg> found{message};
    if (found->rtm_type != RTN_UNICAST || attribute_as<int>(found.find(RTA_OIF)) != index_ || found.find(RTA_ENCAP)) {
      return;
    }
    // A gateway of the other IP version comes with its family.
    const std::optional<Ip> via = attribute_as_ip(found.find(RTA_VIA), sizeof(sa_family_t));
    route = Route{attribute_as_ip(found.find(RTA_GATEWAY)).value_or(via.value_or(pair.destination))};
    if (const nlattr* metrics = found.find(RTA_METRICS)) {
      route->mtu = attribute_as<std::uint32_t>(
          nla_find(static_cast<const nlattr*>(nla_data(metrics)), nla_len(metrics), RTAX_MTU));
    }
  });
  return route;
}

std::optional<Hop> Routing::hop_for(const Route& route) const noexcept {
  const auto neighbour = neighbours_.find({route.neighbour});
  if (!link_.carrying || neighbour == neighbours_.end()) return std::nullopt;
  return Hop{neighbour->second.address, link_.address, std::min(link_.mtu, route.mtu.value_or(link_.mtu))};
}

void Routing::confirm_if_stale(const Ip& neighbour) {
  const auto entry = neighbours_.find({neighbour});
  if (entry == neighbours_.end() || !entry->second.stale) return;
  const std::scoped_lock lock{libnl_mutex};
  const Request request = make_request(
      RTM_NEWNEIGH, 0, ndmsg{.ndm_family = address_family(neighbour), .ndm_ifindex = index_, .ndm_flags = NTF_USE});
  put_ip(request, NDA_DST, neighbour);
  ask(request.get(), [](nlmsghdr& /*answer*/) {});
  entry.value().stale = false;
}

}  // namespace uet::net
