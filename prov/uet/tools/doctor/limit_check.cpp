#include <sys/resource.h>

#include <algorithm>

#include "net/udp/socket_options.hpp"
#include "tools/doctor/host_checks.hpp"
#include "util/quantity.hpp"

namespace uet::doctor {
namespace {

/// The kernel caps what is asked, and reports twice what it grants.
std::size_t granted_buffer(int option, int asked) {
  const FileDescriptor socket{check_errno(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket")};
  net::set_option(socket, SOL_SOCKET, option, asked);
  return net::get_option(socket, SOL_SOCKET, option).value_or(0) / 2;
}

void check_buffer(const char* kind, int option, const char* sysctl, int asked, const cc::Settings& congestion,
                  Findings& findings) {
  constexpr double kAlwaysNeeded = 4 * kMiB;
  const double in_flight =
      static_cast<double>(congestion.link_rate) / 8 * std::chrono::duration<double>{congestion.base_rtt}.count();
  const auto needed = static_cast<std::size_t>(std::min<double>(std::max(in_flight, kAlwaysNeeded), asked));
  const std::size_t granted = granted_buffer(option, asked);
  const std::string fact = text("a socket gets ", format_quantity(granted, kBytes), " to ", kind);
  if (granted >= needed) return findings.ok("buffers", fact);
  findings.warning("buffers", text(fact, ", and bursts need ", format_quantity(needed, kBytes)),
                   text("As root, outside any container: sysctl -w ", sysctl, '=', asked));
}

void check_descriptors(unsigned entropy_ports, Findings& findings) {
  // The standard streams, and what a domain and an endpoint take besides the ports.
  constexpr unsigned kBeyondPorts = 3 + 4;
  constexpr unsigned kForTheApplication = 512;
  rlimit limit{};
  check_errno(::getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
  const unsigned needed = entropy_ports + kBeyondPorts;
  const std::string fact = text("the limit is ", limit.rlim_cur, ", and a process with one endpoint takes ", needed);
  if (limit.rlim_cur >= needed + kForTheApplication) return findings.ok("descriptors", fact);
  findings.add({limit.rlim_cur < needed ? Severity::kProblem : Severity::kWarning, "descriptors", fact,
                "Raise it to 1024 or more with ulimit -n, or lower FI_UET_ENTROPY_PORTS."});
}

}  // namespace

void check_limits(const fabric::Settings& settings, Findings& findings) {
  check_buffer("receive", SO_RCVBUF, "net.core.rmem_max", net::kReceiveBuffer, settings.core.congestion, findings);
  check_buffer("send", SO_SNDBUF, "net.core.wmem_max", net::kSendBuffer, settings.core.congestion, findings);
  check_descriptors(settings.entropy_ports, findings);
}

}  // namespace uet::doctor
