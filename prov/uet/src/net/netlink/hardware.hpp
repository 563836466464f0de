#pragma once

#include "net/netlink/interface.hpp"

namespace uet::net {

/// Asks through ethtool, which unlike sysfs always answers for the caller's network namespace.
/// Throws std::system_error.
Hardware query_hardware(const std::string& device);

}  // namespace uet::net
