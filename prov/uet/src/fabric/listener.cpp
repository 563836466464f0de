#include "fabric/listener.hpp"

#include <random>

namespace uet::fabric {
namespace {

std::unique_ptr<net::Datapath> open_port(net::Address address, const std::shared_ptr<const net::EntropyPorts>& ports,
                                         const Settings& settings) {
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

}  // namespace

std::unique_ptr<net::Datapath> listen_on(net::Address address, Domain& domain, const Settings& settings) {
  const auto ports = domain.entropy_ports(address.ip, settings);
  std::unique_ptr<net::Datapath> datapath = open_port(address, ports, settings);
  if (settings.classes.trimming && !datapath->hears_trims()) {
    log(FI_LOG_WARN, FI_LOG_EP_CTRL, "hearing of trimmed packets needs CAP_NET_RAW, so they will count as lost");
  }
  return datapath;
}

}  // namespace uet::fabric
