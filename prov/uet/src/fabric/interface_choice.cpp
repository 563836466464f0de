#include "fabric/interface_choice.hpp"

#include <strings.h>

#include <algorithm>

#include "fabric/error.hpp"
#include "net/netlink/discovery.hpp"
#include "net/netlink/ranking.hpp"

namespace uet::fabric {
namespace {

using Interfaces = std::vector<net::Interface>;

std::string list(const Interfaces& interfaces) {
  std::string text;
  for (const net::Interface& interface : interfaces) {
    if (!text.empty()) text += ", ";
    text += interface.name + " (" + interface.subnet().to_string() + (interface.usable ? ")" : ", down)");
  }
  return text.empty() ? "none" : text;
}

/// Those that FI_UET_IFACE allows, in its order, and otherwise in ours.
Interfaces allowed_interfaces(const Settings& settings) {
  Interfaces all = net::discover_interfaces();
  net::rank(all);
  if (settings.interfaces.empty()) return all;

  Interfaces allowed;
  for (const std::string& item : settings.interfaces) {
    const auto subnet = net::Subnet::parse(item);
    const std::size_t before = allowed.size();
    std::ranges::copy_if(all, std::back_inserter(allowed), [&](const net::Interface& interface) {
      return subnet ? subnet->contains(interface.ip) : strcasecmp(item.c_str(), interface.name.c_str()) == 0;
    });
    if (allowed.size() == before) {
      refuse_setting("FI_UET_IFACE has \"" + item + "\", which matches no interface; the candidates are " + list(all));
    }
  }
  std::ranges::stable_sort(allowed, std::greater{}, &net::Interface::usable);
  return allowed;
}

std::optional<net::Address> source_on(const net::Interface& interface, const std::vector<net::Address>& sources) {
  if (sources.empty()) return net::Address{interface.ip};
  for (const net::Address& source : sources) {
    if (source.ip.is_v4() != interface.ip.is_v4()) continue;
    if (net::is_wildcard(source.ip)) return net::Address{interface.ip, source.port};
    // All of 127/8 is local, and Debian gives the host's own name 127.0.1.1.
    if (source.ip == interface.ip || (net::is_loopback(source.ip) && net::is_loopback(interface.ip))) return source;
  }
  return std::nullopt;
}

bool has_wanted_names(const net::Interface& interface, const Wanted& wanted) {
  return (wanted.fabric.empty() || wanted.fabric == interface.subnet().to_string()) &&
         (wanted.domain.empty() || wanted.domain == interface.name) &&
         (!wanted.v4 || *wanted.v4 == interface.ip.is_v4());
}

/// The route's own source is the one to use. If the caller ruled that out, any other of the family may try.
std::vector<Choice> towards(const std::vector<net::Address>& destinations, const std::vector<Choice>& choices) {
  struct Route {
    net::Address destination;
    net::Ip source;
  };
  std::vector<Route> routes;
  for (const net::Address& destination : destinations) {
    if (net::is_link_local(destination.ip)) continue;
    if (const auto source = net::route_source(destination)) routes.push_back({destination, *source});
  }

  std::vector<Choice> routed;
  std::vector<Choice> others;
  for (Choice choice : choices) {
    const net::Ip& ip = choice.source.ip;
    for (const Route& route : routes) {
      choice.destination = route.destination;
      if (ip == route.source) routed.push_back(choice);
      if (ip.is_v4() == route.source.is_v4()) others.push_back(choice);
    }
  }
  return routed.empty() ? others : routed;
}

}  // namespace

std::vector<Choice> choose_interfaces(const Wanted& wanted, const Settings& settings) {
  const Interfaces allowed = allowed_interfaces(settings);
  std::vector<Choice> candidates;
  for (const net::Interface& interface : allowed) {
    const auto source = source_on(interface, wanted.sources);
    if (source && has_wanted_names(interface, wanted)) candidates.push_back({interface, *source});
  }
  if (!wanted.destinations.empty()) candidates = towards(wanted.destinations, candidates);

  std::vector<Choice> listed;
  for (const Choice& candidate : candidates) {
    const auto is_worth_listing = [&](const Choice& better) {
      return net::is_worth_listing(candidate.interface, better.interface);
    };
    if (std::ranges::all_of(listed, is_worth_listing)) listed.push_back(candidate);
  }
  if (listed.empty()) decline("no interface has the names, address and route asked for; there are " + list(allowed));
  return listed;
}

}  // namespace uet::fabric
