#pragma once

#include <stdexcept>

#include "util/quantity.hpp"
#include "util/time.hpp"

namespace uet {

/// The values that an option takes.
struct Bounds {
  /// A bare number is seconds.
  static Bounds of_time(Duration shortest, Duration longest = 24h) noexcept {
    return {&kNanoseconds, static_cast<std::uint64_t>(shortest.count()), static_cast<std::uint64_t>(longest.count())};
  }

  /// Throws std::invalid_argument.
  std::uint64_t read(const std::string& text) const {
    const std::optional<std::uint64_t> value = parse_quantity(text, *dimension);
    if (value && *value >= least && *value <= most) return *value;
    throw std::invalid_argument{"expected " + std::string{dimension->name} + " from " +
                                format_quantity(least, *dimension) + " to " + format_quantity(most, *dimension) +
                                ", not '" + text + "'"};
  }

  const Dimension* dimension;
  std::uint64_t least;
  std::uint64_t most;
};

}  // namespace uet
