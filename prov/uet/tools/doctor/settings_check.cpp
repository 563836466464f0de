// Reads the settings with the provider's own code, so that they can be judged even where the provider does not load.
#include <strings.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "fabric/interface_choice.hpp"
#include "fabric/provider.hpp"
#include "tools/common/environment.hpp"
#include "tools/doctor/host_checks.hpp"
#include "tools/doctor/refusal.hpp"
#include "tss/key.hpp"

namespace uet::fabric {

/// That code needs only the name, from which libfabric makes those of the variables.
constinit fi_provider provider{.name = "uet"};

}  // namespace uet::fabric

namespace uet::doctor {
namespace {

using Variables = std::map<std::string, std::string>;

constexpr std::string_view kPrefix = "FI_UET_";
constexpr std::string_view kKeyVariable = "FI_UET_KEY_FILE";

/// The first call has libfabric load its providers.
std::set<std::string> libfabric_variables() {
  fi_param* parameters = nullptr;
  int count = 0;
  if (fi_getparams(&parameters, &count) != 0) throw std::runtime_error{"libfabric cannot list its settings"};
  std::set<std::string> names;
  for (const fi_param& parameter : std::span{parameters, static_cast<std::size_t>(count)}) names.insert(parameter.name);
  fi_freeparams(parameters);
  return names;
}

std::set<std::string> known_names() {
  // libfabric 2.x empties its list when it starts.
  libfabric_variables();
  fabric::define_settings();
  std::set<std::string> names = libfabric_variables();
  std::erase_if(names, [](const std::string& name) { return !name.starts_with(kPrefix); });
  return names;
}

/// Those that were meant for the provider, in whatever case.
Variables given_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view line{*entry};
    const std::size_t sign = line.find('=');
    if (sign != std::string_view::npos && ::strncasecmp(*entry, kPrefix.data(), kPrefix.size()) == 0) {
      variables.emplace(line.substr(0, sign), line.substr(sign + 1));
    }
  }
  return variables;
}

/// The letters to insert, delete or replace, whatever their case.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::ranges::iota(row, 0);
  for (const unsigned char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (std::toupper(letter) == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

/// It does not show the value, which may be a key.
void report_unknown(const std::string& name, const std::set<std::string>& known, Findings& findings) {
  const std::string nearest =
      std::ranges::min(known, {}, [&](const std::string& each) { return edit_distance(name, each); });
  const bool is_near = 2 * edit_distance(name, nearest) <= nearest.size() - kPrefix.size();
  findings.problem("settings", name + " is not a setting, and has no effect",
                   is_near ? "Did you mean " + nearest + "?" : "Unset it. `fi_info -g FI_UET` lists the settings.");
}

/// Whether the provider would take the environment as it is.
bool are_settings_accepted(Findings& findings) {
  const auto refusal = refusal_of([] {
    const fabric::Settings settings = fabric::read_settings();
    if (!settings.interfaces.empty()) fabric::choose_interfaces({}, settings);
  });
  if (refusal) findings.problem("settings", *refusal, "Correct or unset it: until then the provider offers nothing.");
  return !refusal;
}

void report_protection(const tss::Settings& security, Findings& findings) {
  if (!security.keys) return findings.ok("key", "none, so nothing is encrypted or authenticated");
  std::vector<std::string> ids;
  for (const tss::Key& key : security.keys->keys()) ids.push_back(text(std::hex, std::showbase, key.id()));
  findings.ok("key", "the file is private and well formed; key id " + comma_list(ids));
}

}  // namespace

fabric::Settings check_settings(Findings& findings) {
  const Variables given = given_variables();
  // The provider stops at the first that is wrong, so each is tried alone.
  for (const auto& [name, value] : given) set_variable(name, std::nullopt);
  const std::set<std::string> known = known_names();
  Variables accepted;
  for (const auto& [name, value] : given) {
    const ScopedVariable alone{name, value};
    if (!known.contains(name)) {
      report_unknown(name, known, findings);
    } else if (are_settings_accepted(findings)) {
      accepted.emplace(name, value);
    }
  }

  std::vector<std::string> shown;
  for (const auto& [name, value] : accepted) {
    set_variable(name, value);
    shown.push_back(text(name, '=', value));
  }
  if (!are_settings_accepted(findings)) {
    for (const auto& [name, value] : accepted) set_variable(name, std::nullopt);
    return {};
  }
  if (given.empty()) findings.ok("settings", "all have their defaults");
  if (!shown.empty()) findings.ok("settings", comma_list(shown));
  fabric::Settings settings = fabric::read_settings();
  if (settings.core.security.keys || !given.contains(std::string{kKeyVariable})) {
    report_protection(settings.core.security, findings);
  }
  return settings;
}

}  // namespace uet::doctor
