// Numbers to three digits, for people.
#pragma once

#include <array>
#include <cstdint>
#include <format>
#include <span>
#include <string>

namespace uet::stat {

/// `units` rise by a factor of 1000.
inline std::string scaled(double value, std::span<const char* const> units) {
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  const int decimals = unit == 0 || value >= 99.95 ? 0 : 1;
  return std::format("{:.{}f}{}", value, decimals, units[unit]);
}

inline std::string as_count(auto count) {
  return scaled(static_cast<double>(count), std::array{"", "k", "M", "G", "T", "P", "E"});
}
inline std::string as_size(auto bytes) {
  return scaled(static_cast<double>(bytes), std::array{"B", "kB", "MB", "GB", "TB", "PB", "EB"});
}
inline std::string as_time(auto nanoseconds) {
  return nanoseconds == 0 ? "-" : scaled(static_cast<double>(nanoseconds), std::array{"ns", "us", "ms", "s"});
}

}  // namespace uet::stat
