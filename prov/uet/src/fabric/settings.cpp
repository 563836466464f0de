#include "fabric/settings.hpp"

#include <boost/algorithm/string.hpp>

#include "fabric/error.hpp"
#include "fabric/provider.hpp"
#include "fabric/quantity.hpp"

namespace uet::fabric {
namespace {

struct Setting {
  const char* name;
  const char* help;
};

struct Range {
  const Dimension* dimension;
  std::uint64_t least;
  std::uint64_t most;
};

constexpr Range time_from(Duration least) {
  return {&kNanoseconds, std::uint64_t(least.count()), Duration{24h}.count()};
}

constexpr Setting kIface{"iface", "Interface names or subnets to use, best first, separated by commas (default: all)"};
constexpr Setting kPortRange{"port_range", "UDP ports to listen on, as FIRST-LAST (default: an ephemeral port)"};
constexpr Setting kDelivery{"delivery",
                            "rud sprays packets over all paths; rod keeps them on one, in order (default: rud)"};

/// Calls `visit(setting, range, field)` for each setting that is a quantity.
void for_each_quantity(Settings& settings, auto visit) {
  core::Config& core = settings.core;
  visit({"entropy_ports", "UDP source ports that packets are sprayed over"}, {&kCount, 1, 255}, settings.entropy_ports);
  visit({"unexpected_bytes", "Payload that an endpoint keeps for messages with no receive yet"},
        {&kBytes, 0, kMiB * kMiB}, core.unexpected_bytes);
  visit({"unexpected_messages", "Messages with no receive yet that an endpoint keeps"}, {&kCount, 1, kKiB * kMiB},
        core.unexpected_messages);
  visit({"max_window", "The ceiling of each congestion window"}, {&kBytes, 16 * kKiB, 256 * kMiB}, core.max_window);
  visit({"idle_timeout", "How long a connection stays open without work"}, time_from(1ms), core.idle_timeout);
  visit({"peer_timeout", "How long a peer may be silent before operations with it fail"}, time_from(10ms),
        core.peer_timeout);
  visit({"linger", "How long closing an endpoint waits for sends that make no progress"}, time_from(0s), core.linger);
}

std::uint64_t magnitude(std::uint64_t value) { return value; }
std::uint64_t magnitude(Duration value) { return value.count(); }

/// Spaces, quotes and carriage returns come with values read from files. An empty value counts as unset.
std::optional<std::string> value_of(const Setting& setting) {
  char* raw = nullptr;
  if (fi_param_get_str(&provider, setting.name, &raw) != 0) return std::nullopt;
  std::string value = boost::trim_copy_if(std::string{raw}, boost::is_any_of(" \t\r\n\"'"));
  return value.empty() ? std::nullopt : std::optional{std::move(value)};
}

[[noreturn]] void refuse(const Setting& setting, const std::string& value, const std::string& allowed) {
  const std::string name = boost::to_upper_copy(std::string{setting.name}, std::locale::classic());
  refuse_setting("FI_UET_" + name + "=\"" + value + "\" is not allowed: it takes " + allowed);
}

std::optional<std::uint64_t> parse_in(const Range& range, std::string_view text) {
  const auto value = parse_quantity(text, *range.dimension);
  return value && *value >= range.least && *value <= range.most ? value : std::nullopt;
}

std::string describe(const Range& range) {
  const Dimension& dimension = *range.dimension;
  return std::string{dimension.name} + " from " + format_quantity(range.least, dimension) + " to " +
         format_quantity(range.most, dimension);
}

std::vector<std::string> split(const std::string& text, const char* separators) {
  std::vector<std::string> items;
  return boost::split(items, text, boost::is_any_of(separators), boost::token_compress_on);
}

PortRange parse_port_range(const std::string& text) {
  constexpr Range kPorts{&kCount, 1, 65535};
  const auto ends = split(text, "-: \t");
  const auto first = parse_in(kPorts, ends.front());
  const auto last = parse_in(kPorts, ends.back());
  if (ends.size() > 2 || !first || !last || *first > *last) {
    refuse(kPortRange, text, "one port, or FIRST-LAST in rising order, from 1 to 65535");
  }
  return {static_cast<std::uint16_t>(*first), static_cast<std::uint16_t>(*last)};
}

core::Delivery parse_delivery(const std::string& text) {
  if (boost::iequals(text, "rud", std::locale::classic())) return core::Delivery::kSprayed;
  if (boost::iequals(text, "rod", std::locale::classic())) return core::Delivery::kSinglePath;
  refuse(kDelivery, text, "rud or rod");
}

}  // namespace

void define_settings() noexcept {
  guard<int>([] {
    for (const Setting& setting : {kIface, kPortRange, kDelivery}) {
      fi_param_define(&provider, setting.name, FI_PARAM_STRING, "%s", setting.help);
    }
    Settings defaults;
    for_each_quantity(defaults, [](const Setting& setting, const Range& range, auto value) {
      fi_param_define(&provider, setting.name, FI_PARAM_STRING, "%s: %s (default: %s)", setting.help,
                      describe(range).c_str(), format_quantity(magnitude(value), *range.dimension).c_str());
    });
  });
}

Settings read_settings() {
  Settings settings;
  if (const auto text = value_of(kIface)) {
    settings.interfaces = split(*text, ",; \t");
    std::erase(settings.interfaces, "");
  }
  if (const auto text = value_of(kPortRange)) settings.port_range = parse_port_range(*text);
  if (const auto text = value_of(kDelivery)) settings.core.delivery = parse_delivery(*text);
  for_each_quantity(settings, []<class Field>(const Setting& setting, const Range& range, Field& field) {
    const auto text = value_of(setting);
    if (!text) return;
    const auto value = parse_in(range, *text);
    if (!value) refuse(setting, *text, describe(range));
    field = static_cast<Field>(*value);
  });
  return settings;
}

}  // namespace uet::fabric
