// Numbers with units, as people type them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace uet {

struct Unit {
  std::string_view spellings;  ///< Separated by spaces, the usual one first.
  std::uint64_t factor;
};

struct Dimension {
  std::string_view name;
  std::span<const Unit> units;  ///< Smallest first.
  std::uint64_t bare_factor;    ///< For a number without a unit.
};

extern const Dimension kCount;
extern const Dimension kBytes;
extern const Dimension kNanoseconds;
extern const Dimension kBitsPerSecond;

/// Reads "64MiB" or "1.5 s", in any case. A bare count or size must be whole.
std::optional<std::uint64_t> parse_quantity(std::string_view text, const Dimension& dimension);

/// Uses the largest unit that leaves a whole number.
std::string format_quantity(std::uint64_t value, const Dimension& dimension);

}  // namespace uet
