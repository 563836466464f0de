#include "util/quantity.hpp"

#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <charconv>
#include <cmath>

namespace uet {
namespace {

constexpr std::uint64_t kSecond = 1'000'000'000;

constexpr std::array<Unit, 3> kCountUnits{{{"K", 1U << 10U}, {"M", 1U << 20U}, {"G", 1U << 30U}}};
constexpr std::array<Unit, 5> kByteUnits{{
    {"B byte bytes", 1},
    {"KiB KB Ki K", 1U << 10U},
    {"MiB MB Mi M", 1U << 20U},
    {"GiB GB Gi G", 1U << 30U},
    {"TiB TB Ti T", 1ULL << 40U},
}};
constexpr std::array<Unit, 6> kTimeUnits{{
    {"ns nsec nanosecond nanoseconds", 1},
    {"us usec µs μs microsecond microseconds", kSecond / 1'000'000},
    {"ms msec millisecond milliseconds", kSecond / 1000},
    {"s sec secs second seconds", kSecond},
    {"min m mins minute minutes", 60 * kSecond},
    {"h hr hour hours", 3600 * kSecond},
}};
constexpr std::array<Unit, 4> kRateUnits{{
    {"kbit kbit/s kb/s kbps k", 1000},
    {"Mbit Mbit/s Mb/s Mbps M", 1'000'000},
    {"Gbit Gbit/s Gb/s Gbps GbE G", 1'000'000'000},
    {"Tbit Tbit/s Tb/s Tbps T", 1'000'000'000'000},
}};

std::optional<std::uint64_t> factor_of(std::string_view spelling, const Dimension& dimension) {
  if (spelling.empty()) return dimension.bare_factor;
  if (spelling.contains(' ')) return std::nullopt;
  // Here case matters: 25GB/s is eight times 25Gb/s.
  if (spelling.ends_with("B/s") || spelling.ends_with("Bps")) return std::nullopt;
  const auto as_word = [](std::string_view text) { return ' ' + std::string{text} + ' '; };
  for (const Unit& unit : dimension.units) {
    if (boost::icontains(as_word(unit.spellings), as_word(spelling), std::locale::classic())) return unit.factor;
  }
  return std::nullopt;
}

}  // namespace

constinit const Dimension kCount{"a whole number", kCountUnits, 1};
constinit const Dimension kBytes{"a size (B, KiB, MiB, GiB, TiB)", kByteUnits, 1};
constinit const Dimension kBitsPerSecond{"a rate (Mbit, Gbit, Tbit)", kRateUnits, 1};
constinit const Dimension kNanoseconds{"a time (ns, us, ms, s, min, h)", kTimeUnits, kSecond};

std::optional<std::uint64_t> parse_quantity(std::string_view text, const Dimension& dimension) {
  if (text.starts_with('+')) text.remove_prefix(1);
  long double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) return std::nullopt;
  const std::size_t unit_start = std::min(text.find_first_not_of(" \t", end - text.data()), text.size());
  const auto factor = factor_of(text.substr(unit_start), dimension);
  if (!factor || (*factor == 1 && number != std::floor(number))) return std::nullopt;
  // In much of the world, 100.000 is not a hundred.
  if (*factor == 1 && text.contains(".000")) return std::nullopt;
  const long double value = std::round(number * static_cast<long double>(*factor));
  if (std::isnan(value) || value < 0 || value >= 0x1p63) return std::nullopt;
  return static_cast<std::uint64_t>(value);
}

std::string format_quantity(std::uint64_t value, const Dimension& dimension) {
  const auto name_of = [](const Unit& unit) { return unit.spellings.substr(0, unit.spellings.find(' ')); };
  std::string text = std::to_string(value);
  for (const Unit& unit : dimension.units) {
    if (value == 0 || value % unit.factor != 0) break;
    text = std::to_string(value / unit.factor).append(name_of(unit));
  }
  return text;
}

}  // namespace uet
