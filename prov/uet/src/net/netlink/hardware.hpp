#pragma once

#include "net/netlink/interface.hpp"

namespace uet::net {

/// Asks through ethtool, which unlike sysfs always answers for the caller's network namespace.
/// Throws std::system_error.
Hardware query_hardware(const std::string& device);

/// Gives the driver an ethtool command, which it fills in. False if it does not know that one.
bool ask_driver(const std::string& device, void* command);

struct QueueCounts {
  unsigned receive = 1;
  unsigned send = 1;
};

/// One of each if the driver does not say.
QueueCounts query_queue_counts(const std::string& device);

}  // namespace uet::net
