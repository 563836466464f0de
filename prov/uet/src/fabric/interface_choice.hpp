#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fabric/settings.hpp"
#include "net/netlink/interface.hpp"

namespace uet::fabric {

/// What the caller insists on. An empty member allows anything.
struct Wanted {
  std::string fabric;
  std::string domain;
  std::optional<bool> v4;
  std::vector<net::Address> sources;  ///< A wildcard IP address allows its whole family.
  std::vector<net::Address> destinations;
};

/// Where an endpoint would listen, and which of the destinations it would reach.
struct Choice {
  net::Interface interface;
  net::Address source;
  std::optional<net::Address> destination;
};

/// The best first, and never none: that throws FI_ENODATA.
std::vector<Choice> choose_interfaces(const Wanted& wanted, const Settings& settings);

}  // namespace uet::fabric
