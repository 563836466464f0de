// Opens endpoints through libfabric, as a job would.
#include <linux/capability.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>

#include "net/netlink/hardware.hpp"
#include "net/udp/trim_tap.hpp"
#include "tools/common/environment.hpp"
#include "tools/common/owned.hpp"
#include "tools/doctor/host_checks.hpp"
#include "tools/doctor/refusal.hpp"

namespace uet::doctor {
namespace {

/// Throws if the provider cannot.
void open_an_endpoint(const char* datapath) {
  const ScopedVariable chosen{"FI_UET_DATAPATH", datapath};
  const Owned<fi_info> hints{fi_allocinfo()};
  hints->fabric_attr->prov_name = ::strdup("uet");
  hints->ep_attr->type = FI_EP_RDM;
  Owned<fi_info> info;
  Owned<fid_fabric> fabric;
  Owned<fid_domain> domain;
  Owned<fid_ep> endpoint;
  open_into(info, "fi_getinfo",
            [&](fi_info** out) { return fi_getinfo(FI_VERSION(1, 17), nullptr, nullptr, 0, hints.get(), out); });
  open_into(fabric, "fi_fabric", [&](fid_fabric** out) { return fi_fabric(info->fabric_attr, out, nullptr); });
  open_into(domain, "fi_domain", [&](fid_domain** out) { return fi_domain(fabric.get(), info.get(), out, nullptr); });
  open_into(endpoint, "fi_endpoint", [&](fid_ep** out) { return fi_endpoint(domain.get(), info.get(), out, nullptr); });
}

bool can_lock_any_amount() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  check_errno(static_cast<int>(::syscall(SYS_capget, &header, sets.data())), "capget");
  return (sets[0].effective & CAP_TO_MASK(CAP_IPC_LOCK)) != 0;
}

/// Attaching a program can reset a NIC. On loopback the provider opens its socket and loads its program, and stops
/// there.
std::optional<std::string> xdp_obstacle(const net::Interface& interface) {
  const ScopedVariable loopback{"FI_UET_IFACE", "lo"};
  if (auto refusal = refusal_of([] { open_an_endpoint("xdp"); })) return refusal;

  const unsigned queues = net::query_queue_counts(interface.name).receive;
  const std::size_t mebibytes = 4 * std::max(queues, 4U) + 8 * std::min(queues, 4U);
  rlimit locked{};
  check_errno(::getrlimit(RLIMIT_MEMLOCK, &locked), "getrlimit");
  if (can_lock_any_amount() || locked.rlim_cur >= mebibytes * kMiB) return std::nullopt;
  return text("FI_UET_DATAPATH=xdp needs CAP_IPC_LOCK, or room for ", mebibytes, " MiB under ulimit -l");
}

void check_xdp(bool wanted, const net::Interface& interface, Findings& findings) {
  const std::optional<std::string> obstacle = xdp_obstacle(interface);
  if (!obstacle) return findings.ok("xdp", text("built and permitted", wanted ? "" : ", but not asked for"));
  if (!wanted) return findings.ok("xdp", "not asked for; " + *obstacle);
  findings.problem("xdp", *obstacle, "Provide that, as uet-xdp(7) describes, or unset FI_UET_DATAPATH.");
}

void check_trim_privilege(const net::TrafficClasses& classes, const net::Ip& ip, Findings& findings) {
  if (const auto refusal = refusal_of([&] { const net::TrimTap tap{{ip}, classes}; })) {
    return findings.warning("trimming", "trimmed packets cannot be heard, and count as lost (" + *refusal + ")",
                            "Give jobs CAP_NET_RAW, or unset FI_UET_TRIMMING.");
  }
  findings.ok("trimming", "trimmed packets can be heard");
}

}  // namespace

void check_datapaths(const fabric::Settings& settings, const net::Interface& interface, Findings& findings) {
  if (const auto refusal = refusal_of([] { open_an_endpoint("udp"); })) {
    return findings.problem("endpoint", "none can be opened: " + *refusal,
                            "Each needs a free port of FI_UET_PORT_RANGE, from 1024 up unless you are root, and "
                            "descriptors under ulimit -n. "
                            "FI_LOG_LEVEL=info makes a job tell more.");
  }
  findings.ok("endpoint", "one opens on " + interface.name);
  check_xdp(settings.datapath == fabric::DatapathKind::kXdp, interface, findings);
  if (settings.classes.trimming) check_trim_privilege(settings.classes, interface.ip, findings);
}

}  // namespace uet::doctor
