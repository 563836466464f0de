// The FI_UET_* variables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/config.hpp"
#include "net/traffic_classes.hpp"

namespace uet::fabric {

struct PortRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
};

enum class DatapathKind : std::uint8_t { kUdp, kXdp };

struct Settings {
  DatapathKind datapath = DatapathKind::kUdp;
  /// Names and subnets, in the user's order. Empty allows all.
  std::vector<std::string> interfaces;
  std::optional<PortRange> port_range;
  unsigned entropy_ports = 32;
  bool summary = false;
  net::TrafficClasses classes;
  core::Config core;
};

/// Declares them to libfabric, for `fi_info -e`.
void define_settings() noexcept;

/// Throws if any is wrong.
Settings read_settings();

}  // namespace uet::fabric
