// What the command lines of uet-sim and uet-switch share.
#pragma once

#include "sim/change.hpp"
#include "sim/port.hpp"
#include "tools/common/command_line.hpp"
#include "util/choice.hpp"

namespace uet::sim {

inline void add_size(CLI::App& app, const std::string& name, auto& target, const std::string& help) {
  add_parsed(app, name, "SIZE", help, [&](const std::string& text) { target = read_quantity(text, kBytes); });
}

inline void add_count(CLI::App& app, const std::string& name, auto& target, const std::string& help) {
  add_parsed(app, name, "N", help, [&](const std::string& text) { target = read_quantity(text, kCount); });
}

inline void add_time(CLI::App& app, const std::string& name, Duration& target, const std::string& help) {
  add_parsed(app, name, "TIME", help,
             [&](const std::string& text) { target = Duration{read_quantity(text, kNanoseconds)}; });
}

/// The items of a list with commas.
inline std::vector<std::string> items_of(const std::string& text) {
  std::vector<std::string> items = CLI::detail::split(text, ',');
  for (std::string& item : items) boost::trim(item);
  return items;
}

/// Reads "25%" as 0.25, and a bare number as so many of `bare_unit`.
inline std::optional<double> parse_share(const std::string& text, double bare_unit) {
  const bool is_percentage = text.ends_with('%');
  double number = 0;
  const std::string digits = boost::trim_copy(text.substr(0, text.size() - (is_percentage ? 1 : 0)));
  if (!CLI::detail::lexical_cast(digits, number) || !std::isfinite(number) || number < 0) return std::nullopt;
  return number * (is_percentage ? 0.01 : bare_unit);
}

inline std::uint64_t read_rate(const std::string& text) {
  const std::uint64_t rate = read_quantity(text, kBitsPerSecond);
  if (rate < 1000) throw std::invalid_argument{"expected a rate such as 250mbit or 100gbit, not '" + text + "'"};
  return rate;
}

inline void add_rate(CLI::App& app, const std::string& name, std::uint64_t& target, const std::string& help) {
  add_parsed(app, name, "RATE", help, [&](const std::string& text) { target = read_rate(text); });
}

inline CLI::Option* add_paths(CLI::App& app, std::vector<std::uint64_t>& target, const std::string& help) {
  return add_parsed(app, "--paths", "RATE,...", help, [&](const std::string& text) {
    target.clear();
    for (const std::string& rate : items_of(text)) target.push_back(read_rate(rate));
  });
}

inline void add_loss(CLI::App& app, double& target, const std::string& help) {
  add_parsed(app, "--loss", "PERCENT", help, [&](const std::string& text) {
    const std::optional<double> share = parse_share(text, 0.01);
    if (!share || *share >= 1) throw std::invalid_argument{"expected a percentage below 100, not '" + text + "'"};
    target = *share;
  });
}

inline CLI::Option* add_ecn_range(CLI::App& app, std::optional<EcnRange>& target, const std::string& help) {
  return add_parsed(app, "--ecn-range", "SIZE,SIZE", help, [&](const std::string& text) {
    const std::vector<std::string> sizes = items_of(text);
    if (sizes.size() != 2) throw std::invalid_argument{"expected two sizes, not '" + text + "'"};
    target = {read_quantity(sizes[0], kBytes), read_quantity(sizes[1], kBytes)};
    if (target->from > target->to) throw std::invalid_argument{"the lower threshold comes first"};
  });
}

template <class Value>
CLI::Option* add_choice(CLI::App& app, const std::string& name, auto& target,
                        const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
  const std::string names = CLI::detail::join(choices, [](const auto& choice) { return choice.first; }, "|");
  return add_parsed(app, name, names, help, [&target, choices, names](const std::string& text) {
    // Any yes or no stands for the choice "on" or "off".
    const std::optional<bool> answer = parse_choice(text, kYesOrNo);
    const std::string_view word = answer ? std::string_view{*answer ? "on" : "off"} : text;
    const std::optional<Value> value = parse_choice(word, choices);
    if (!value) throw std::invalid_argument{"expected " + names + ", not '" + text + "'"};
    target = *value;  // NOLINT(bugprone-optional-value-conversion): only some targets are optional.
  });
}

}  // namespace uet::sim
