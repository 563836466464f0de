#include "fabric/listener.hpp"

#include <random>

namespace uet::fabric {

std::unique_ptr<net::Datapath> listen_on(net::Address address, Domain& domain, const Settings& settings) {
  const auto ports = domain.entropy_ports(address.ip, settings.entropy_ports);
  if (address.port != 0 || !settings.port_range) return net::open_udp(address, ports);

  // A random start keeps ranks from racing for the same port, and a new job from inheriting a dead one's address.
  const auto [first, last] = *settings.port_range;
  const unsigned count = last - first + 1U;
  const unsigned start = std::random_device{}() % count;
  for (unsigned tried = 0; tried < count; ++tried) {
    address.port = static_cast<std::uint16_t>(first + (start + tried) % count);
    try {
      return net::open_udp(address, ports);
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::address_in_use) throw;
    }
  }
  fail(FI_EADDRINUSE,
       "every port of FI_UET_PORT_RANGE=" + std::to_string(first) + "-" + std::to_string(last) + " is in use");
}

}  // namespace uet::fabric
