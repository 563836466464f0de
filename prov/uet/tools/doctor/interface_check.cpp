#include "fabric/interface_choice.hpp"
#include "net/netlink/discovery.hpp"
#include "net/netlink/ranking.hpp"
#include "net/socket_address.hpp"
#include "tools/doctor/host_checks.hpp"
#include "util/quantity.hpp"

namespace uet::doctor {
namespace {

constexpr unsigned kJumboMtu = 9000;

std::string summary_of(const net::Interface& interface) {
  std::vector<std::string> facts{text(net::to_string(interface.ip), '/', interface.prefix_length)};
  const net::Hardware& hardware = interface.hardware;
  if (!hardware.driver.empty()) facts.push_back(hardware.driver);
  if (hardware.bits_per_second > 0) facts.push_back(format_quantity(hardware.bits_per_second, kBitsPerSecond));
  if (!interface.usable) facts.emplace_back("down");
  return text(interface.name, " (", comma_list(facts), ')');
}

void judge_first_choice(const net::Interface& interface, bool was_named, Findings& findings) {
  const std::string fact = "jobs would use " + summary_of(interface);
  const std::string remedy = "Bring the cluster's interface up with an address, or name it in FI_UET_IFACE.";
  if (!interface.usable) return findings.problem("interface", fact, remedy);
  if (!was_named && interface.kind >= net::LinkKind::kContainerBridge) {
    return findings.warning("interface", fact + ", which does not reach other hosts", remedy);
  }
  findings.ok("interface", fact);
}

}  // namespace

std::optional<net::Interface> check_interfaces(const fabric::Settings& settings, Findings& findings) {
  std::vector<net::Interface> all = net::discover_interfaces();
  if (all.empty()) {
    findings.problem("interface", "none has an IP address", "Bring one up with an address that is not link-local.");
    return std::nullopt;
  }
  net::Interface first = fabric::choose_interfaces({}, settings).front().interface;
  judge_first_choice(first, !settings.interfaces.empty(), findings);

  net::rank(all);
  std::vector<std::string> others;
  for (const net::Interface& interface : all) {
    if (interface.name != first.name || interface.ip != first.ip) others.push_back(summary_of(interface));
  }
  if (!others.empty()) findings.ok("interface", "FI_UET_IFACE can also name " + comma_list(others));
  if (!first.usable) return std::nullopt;

  findings.ok("mtu", text(first.mtu, " on ", first.name),
              first.mtu < kJumboMtu
                  ? text("Large messages are faster if every host and switch can take ", kJumboMtu, '.')
                  : "");
  return first;
}

}  // namespace uet::doctor
