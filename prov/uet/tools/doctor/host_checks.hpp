// The checks of one host. None sends a packet off it.
#pragma once

#include <optional>

#include "fabric/settings.hpp"
#include "net/netlink/interface.hpp"
#include "tools/doctor/report.hpp"

namespace uet::doctor {

/// Comes first: it starts libfabric, and takes the wrong variables out of the environment so that the others can go on.
fabric::Settings check_settings(Findings& findings);

/// Returns the one that a job would use, if that is up.
std::optional<net::Interface> check_interfaces(const fabric::Settings& settings, Findings& findings);

/// Whether libfabric has loaded the provider and may offer it.
bool check_provider(Findings& findings);
/// Opens endpoints, so it needs the provider and an interface.
void check_datapaths(const fabric::Settings& settings, const net::Interface& interface, Findings& findings);

void check_limits(const fabric::Settings& settings, Findings& findings);
void check_offloads(const net::Interface& interface, Findings& findings);

}  // namespace uet::doctor
