#pragma once

#include <string>

#include "net/udp/udp_datapath.hpp"

namespace uet::net::xdp {

struct Options {
  std::string interface;
  /// Whether to use frames of several chunks where the kernel has them. The first endpoint on an interface decides.
  bool multi_buffer = true;
};

struct Opened {
  std::unique_ptr<Datapath> datapath;
  /// If not, the datapath is the one that was passed in.
  bool has_queues = false;
  /// The mode, or why there are no queues.
  std::string description;
};

/// Puts AF_XDP in front of an endpoint's UDP sockets. They hold its ports, and carry whatever AF_XDP cannot.
/// Throws Unsupported or std::system_error.
Opened open(std::unique_ptr<KernelDatapath> kernel, const Options& options);

}  // namespace uet::net::xdp
