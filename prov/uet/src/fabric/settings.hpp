// The FI_UET_* variables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/config.hpp"

namespace uet::fabric {

struct PortRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
};

struct Settings {
  /// Names and subnets, in the user's order. Empty allows all.
  std::vector<std::string> interfaces;
  std::optional<PortRange> port_range;
  unsigned entropy_ports = 32;
  core::Config core;
};

/// Declares them to libfabric, for `fi_info -e`.
void define_settings() noexcept;

/// Throws if any is wrong.
Settings read_settings();

}  // namespace uet::fabric
