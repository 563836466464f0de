// What can be done to a fabric while it runs.
#pragma once

#include <optional>
#include <string>

#include "util/quantity.hpp"
#include "util/time.hpp"

namespace uet::sim {

struct Change {
  enum class Kind : std::uint8_t { kCut, kHeal, kDelay };

  /// Reads "cut LINKS [TIME]", "heal LINKS" or "delay TIME [LINKS]". Throws std::invalid_argument.
  static Change parse(const std::string& text);

  Kind kind = Kind::kCut;
  std::string links = "all";  ///< As Fabric::select takes them.
  /// How long a cut lasts, or the new delay.
  std::optional<Duration> time;
};

/// Like `parse_quantity`, but throws std::invalid_argument. Zero is the only time that needs no unit.
std::uint64_t read_quantity(const std::string& text, const Dimension& dimension);

}  // namespace uet::sim
