#include "fabric/listener.hpp"

#include <random>

#include "net/xdp/errors.hpp"
#include "net/xdp/xdp_datapath.hpp"

namespace uet::fabric {
namespace {

std::unique_ptr<net::KernelDatapath> open_port(net::Address address,
                                               const std::shared_ptr<const net::EntropyPorts>& ports,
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

[[noreturn]] void refuse_xdp(const std::string& missing) { refuse_setting("FI_UET_DATAPATH=xdp needs " + missing); }

#ifdef UET_WITHOUT_XDP
std::unique_ptr<net::Datapath> add_xdp(std::unique_ptr<net::KernelDatapath> /*kernel*/, const std::string& /*device*/) {
  refuse_xdp("a provider that was built with --enable-xdp, which takes libxdp, libbpf and Clang 22");
}
#else
std::unique_ptr<net::Datapath> add_xdp(std::unique_ptr<net::KernelDatapath> kernel, const std::string& device) try {
  net::xdp::Opened opened = net::xdp::open(std::move(kernel), {device});
  const std::string outcome =
      opened.has_queues ? "using AF_XDP on " + device + ": " : "using UDP on " + device + ", because ";
  log(opened.has_queues ? FI_LOG_INFO : FI_LOG_WARN, FI_LOG_EP_CTRL, (outcome + opened.description).c_str());
  return std::move(opened.datapath);
} catch (const net::xdp::Unsupported& missing) {
  refuse_xdp(missing.what());
}
#endif

}  // namespace

std::unique_ptr<net::Datapath> listen_on(net::Address address, Domain& domain, const Settings& settings) {
  const auto ports = domain.entropy_ports(address.ip, settings);
  std::unique_ptr<net::KernelDatapath> datapath = open_port(address, ports, settings);
  if (settings.datapath == DatapathKind::kXdp) return add_xdp(std::move(datapath), domain.name());
  if (settings.classes.trimming && !datapath->hears_trims()) {
    log(FI_LOG_WARN, FI_LOG_EP_CTRL, "hearing of trimmed packets needs CAP_NET_RAW, so they will count as lost");
  }
  return datapath;
}

}  // namespace uet::fabric
