#include "fabric/settings.hpp"

#include <strings.h>
#include <unistd.h>

#include <boost/algorithm/string.hpp>
#include <cstdlib>
#include <cstring>

#include "fabric/error.hpp"
#include "fabric/key_file.hpp"
#include "fabric/provider.hpp"
#include "util/choice.hpp"
#include "util/quantity.hpp"

namespace uet::fabric {
namespace {

constexpr std::string_view kPrefix = "FI_UET_";

struct Setting {
  const char* name;
  const char* help;
};

struct Range {
  const Dimension* dimension;
  std::uint64_t least;
  std::uint64_t most;
  /// Leaves a gap above a `least` of zero.
  std::uint64_t least_but_zero = 0;
};

constexpr Range time_from(Duration least) {
  return {&kNanoseconds, static_cast<std::uint64_t>(least.count()), Duration{24h}.count()};
}

constexpr Setting kIface{"iface", "Interface names or subnets to use, best first, separated by commas (default: all)"};
constexpr Setting kPortRange{"port_range", "UDP ports to listen on, as FIRST-LAST (default: ephemeral ports)"};
constexpr Setting kKeyFile{"key_file", "A file from uet-keygen, with which all packets are encrypted (default: none)"};

/// Calls `visit(setting, choices, field)` for each setting that is one of a few words.
void for_each_choice(Settings& settings, auto visit) {
  visit({"datapath", "udp uses sockets; xdp uses AF_XDP, which needs privilege (default: udp)"},
        Choices<DatapathKind>{{"udp", DatapathKind::kUdp}, {"xdp", DatapathKind::kXdp}}, settings.datapath);
  visit({"delivery", "rud sprays packets over all paths; rod keeps them on one, in order (default: rud)"},
        Choices<core::Delivery>{{"rud", core::Delivery::kSprayed}, {"rod", core::Delivery::kSinglePath}},
        settings.core.delivery);
  visit({"congestion", "nscc has senders keep windows; rccc has receivers give credit; both does both (default: nscc)"},
        Choices<cc::Algorithm>{
            {"nscc", cc::Algorithm::kNscc}, {"rccc", cc::Algorithm::kRccc}, {"both", cc::Algorithm::kBoth}},
        settings.core.congestion.algorithm);
  visit({"trimming", "yes if the switches trim packets that they cannot queue (default: no)"}, kYesOrNo,
        settings.classes.trimming);
  visit({"crc", "yes ends each packet with a CRC-32C, unless a key protects it; all peers must agree (default: no)"},
        kYesOrNo, settings.core.security.crc);
  visit({"summary", "yes prints the counters of each endpoint when it closes or the process exits (default: no)"},
        kYesOrNo, settings.summary);
}

/// Calls `visit(setting, range, field)` for each setting that is a quantity.
void for_each_quantity(Settings& settings, auto visit) {
  core::Config& core = settings.core;  // NOLINT(misc-const-correctness): one visitor writes.
  visit({"entropy_ports", "UDP source ports that packets are sprayed over"}, {&kCount, 1, 255}, settings.entropy_ports);
  visit({"unexpected_bytes", "Payload that an endpoint keeps for messages with no receive yet"},
        {&kBytes, 0, kMiB * kMiB}, core.unexpected_bytes);
  visit({"unexpected_messages", "Messages with no receive yet that an endpoint keeps"}, {&kCount, 1, kKiB * kMiB},
        core.unexpected_messages);
  visit({"max_window", "The ceiling of each congestion window"}, {&kBytes, 16 * kKiB, 256 * kMiB},
        core.congestion.max_window);
  visit({"link_rate", "The speed of this host's link; 0 has it measured"},
        {&kBitsPerSecond, 0, 10'000'000'000'000, 1'000'000}, core.congestion.link_rate);
  visit({"base_rtt", "The unloaded round trip over the longest path; 0 has it measured"},
        {&kNanoseconds, 0, Duration{1s}.count()}, core.congestion.base_rtt);
  constexpr Range kDscp{&kCount, 0, 63};
  visit({"dscp_data", "The DSCP of requests"}, kDscp, settings.classes.data);
  visit({"dscp_control", "The DSCP of ACKs and other control packets, 48 unless set if FI_UET_TRIMMING is yes"}, kDscp,
        settings.classes.control);
  visit({"dscp_trimmed", "The DSCP that a switch gives a packet when it trims it"}, kDscp, settings.classes.trimmed);
  visit({"dscp_trimmed_last_hop", "The same at the receiver's own switch"}, kDscp, settings.classes.trimmed_last_hop);
  visit({"idle_timeout", "How long a connection stays open without work"}, time_from(1ms), core.idle_timeout);
  visit({"peer_timeout", "How long a peer may be silent before operations with it fail"}, time_from(10ms),
        core.peer_timeout);
  visit({"linger", "How long closing an endpoint waits for sends that make no progress"}, time_from(0s), core.linger);
  visit({"job_id", "The JobID of endpoints without an auth_key; only peers with the same one are served"},
        {&kCount, 0, static_cast<std::uint64_t>(wire::JobId::kLargest)}, core.job);
  visit({"rekey_packets", "Packets that are encrypted under one derived key"},
        {&kCount, 64, tss::Settings::kMostRekeyPackets}, core.security.rekey_packets);
}

std::uint64_t magnitude(std::uint64_t value) { return value; }
std::uint64_t magnitude(wire::JobId value) { return static_cast<std::uint64_t>(value); }
std::uint64_t magnitude(Duration value) { return value.count(); }

/// Spaces, quotes and carriage returns come with values read from files.
std::string trimmed(const char* raw) { return boost::trim_copy_if(std::string{raw}, boost::is_any_of(" \t\r\n\"'")); }

std::optional<std::string> trimmed_value_of(const Setting& setting) {
  char* raw = nullptr;
  if (fi_param_get_str(&provider, setting.name, &raw) != 0) return std::nullopt;
  return trimmed(raw);
}

/// libfabric logs each value that it reads, and a user may give the key itself. It is still asked when the variable is
/// unset, since its configuration file may name a key file.
std::optional<std::string> key_file_path() {
  const char* raw = std::getenv("FI_UET_KEY_FILE");
  return raw != nullptr ? trimmed(raw) : trimmed_value_of(kKeyFile);
}

/// An empty value counts as unset.
std::optional<std::string> value_of(const Setting& setting) {
  std::optional<std::string> value = trimmed_value_of(setting);
  if (!value) return value;
  // Text that is copied from a document has these.
  for (const auto& [typeset, plain] : {std::pair{"\u00a0", " "},
                                       {"\u202f", " "},
                                       {"\u2013", "-"},
                                       {"\u2018", "'"},
                                       {"\u2019", "'"},
                                       {"\u201c", "\""},
                                       {"\u201d", "\""}}) {
    boost::replace_all(*value, typeset, plain);
  }
  value = trimmed(value->c_str());
  return value->empty() ? std::nullopt : value;
}

std::string variable_of(const Setting& setting) {
  return std::string{kPrefix} + boost::to_upper_copy(std::string{setting.name}, std::locale::classic());
}

std::string complaint(const Setting& setting, const std::string& value, const std::string& allowed) {
  return variable_of(setting) + "=\"" + value + "\" is not allowed: it takes " + allowed;
}

std::optional<std::uint64_t> parse_in(const Range& range, std::string_view text) {
  const auto value = parse_quantity(text, *range.dimension);
  if (!value || (*value != 0 && *value < range.least_but_zero)) return std::nullopt;
  return *value >= range.least && *value <= range.most ? value : std::nullopt;
}

std::string describe(const Range& range) {
  const Dimension& dimension = *range.dimension;
  return std::string{range.least_but_zero > 0 ? "0, or " : ""}.append(dimension.name) + " from " +
         format_quantity(std::max(range.least, range.least_but_zero), dimension) + " to " +
         format_quantity(range.most, dimension);
}

std::vector<std::string> split(const std::string& text, const char* separators) {
  std::vector<std::string> items;
  return boost::split(items, text, boost::is_any_of(separators), boost::token_compress_on);
}

std::optional<PortRange> parse_port_range(const std::string& text) {
  constexpr Range kPorts{&kCount, 1, 65535};
  const auto ends = split(text, "-: \t");
  const auto first = parse_in(kPorts, ends.front());
  const auto last = parse_in(kPorts, ends.back());
  if (ends.size() > 2 || !first || !last || *first > *last) return std::nullopt;
  return PortRange{static_cast<std::uint16_t>(*first), static_cast<std::uint16_t>(*last)};
}

/// Otherwise whole packets would be taken for trimmed ones.
void check_not_trimmed(const char* name, std::uint8_t dscp, const net::TrafficClasses& classes) {
  if (classes.trim_of(static_cast<std::uint8_t>(dscp << net::TrafficClasses::kDscpShift)) == net::Trim::kNone) return;
  refuse_setting(complaint({name}, std::to_string(dscp),
                           "any DSCP but FI_UET_DSCP_TRIMMED (" + std::to_string(classes.trimmed) +
                               ") and FI_UET_DSCP_TRIMMED_LAST_HOP (" + std::to_string(classes.trimmed_last_hop) +
                               ")"));
}

/// Calls `visit(setting)` for each setting that is not a quantity.
void for_each_worded(auto visit) {
  for (const Setting& setting : {kIface, kPortRange, kKeyFile}) visit(setting);
  Settings unused;
  for_each_choice(unused, [&](const Setting& setting, const auto&... /*unused*/) { visit(setting); });
}

bool is_setting(const std::string& variable) {
  bool found = false;
  const auto compare = [&](const Setting& setting) { found = found || variable == variable_of(setting); };
  for_each_worded(compare);
  Settings unused;
  for_each_quantity(unused, [&](const Setting& setting, const Range& /*range*/, auto /*value*/) { compare(setting); });
  return found;
}

/// They are not refused, since they may be meant for a later version. A value is not shown, since it may be a key.
void point_out_unknown_variables() {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (strncasecmp(*entry, kPrefix.data(), kPrefix.size()) != 0) continue;
    const std::string variable{*entry, std::strcspn(*entry, "=")};
    if (!is_setting(variable)) tell_user(variable + " is not a setting, and is ignored; fi_info -g FI_UET lists them");
  }
}

}  // namespace

void define_settings() noexcept {
  guard<int>([] {
    for_each_worded(
        [](const Setting& setting) { fi_param_define(&provider, setting.name, FI_PARAM_STRING, "%s", setting.help); });
    Settings defaults;
    for_each_quantity(defaults, [](const Setting& setting, const Range& range, auto value) {
      fi_param_define(&provider, setting.name, FI_PARAM_STRING, "%s: %s (default: %s)", setting.help,
                      describe(range).c_str(), format_quantity(magnitude(value), *range.dimension).c_str());
    });
  });
}

Settings read_settings() {
  point_out_unknown_variables();
  // Reading goes on past a wrong value, so that one run shows them all.
  bool all_allowed = true;
  const auto reject = [&](const Setting& setting, const std::string& text, const std::string& allowed) {
    tell_user(complaint(setting, text, allowed));
    all_allowed = false;
  };

  Settings settings;
  if (const auto text = value_of(kIface)) {
    settings.interfaces = split(*text, ",; \t");
    std::erase(settings.interfaces, "");
  }
  if (const auto text = value_of(kPortRange)) {
    settings.port_range = parse_port_range(*text);
    if (!settings.port_range) reject(kPortRange, *text, "one port, or FIRST-LAST in rising order, from 1 to 65535");
  }
  for_each_choice(settings, [&](const Setting& setting, auto choices, auto& field) {
    const auto text = value_of(setting);
    if (!text) return;
    const auto value = parse_choice(*text, choices);
    if (!value) return reject(setting, *text, list_choices(choices));
    field = *value;
  });
  if (settings.classes.trimming) settings.classes.control = net::TrafficClasses::kUsualControl;
  for_each_quantity(settings, [&]<class Field>(const Setting& setting, const Range& range, Field& field) {
    const auto text = value_of(setting);
    if (!text) return;
    const auto value = parse_in(range, *text);
    if (!value) return reject(setting, *text, describe(range));
    field = static_cast<Field>(*value);
  });
  if (const auto path = key_file_path()) settings.core.security.keys = open_key_file(*path);
  if (!all_allowed) throw Error{FI_EINVAL};
  check_not_trimmed("dscp_data", settings.classes.data, settings.classes);
  check_not_trimmed("dscp_control", settings.classes.control, settings.classes);
  return settings;
}

}  // namespace uet::fabric
