// What the kernel says of the caller's network namespace. Both calls throw if it cannot be asked.
#pragma once

#include <vector>

#include "net/netlink/interface.hpp"

namespace uet::net {

/// Every address but the link-local ones, which mean nothing to a peer without a scope.
std::vector<Interface> discover_interfaces();

/// The source address of the route to `destination`, if there is a route.
std::optional<Ip> route_source(const Address& destination);

}  // namespace uet::net
