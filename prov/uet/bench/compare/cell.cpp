#include "bench/compare/cell.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "util/bytes.hpp"
#include "util/quantity.hpp"

namespace uet::bench::compare {
namespace {

constexpr std::size_t kLargestMessage = 1024 * kMiB;

/// In the order of their enumerators.
constexpr auto kMetricNames = std::to_array<std::string_view>({"latency", "rate", "bandwidth", "first"});
constexpr auto kUnitNames = std::to_array({"us", "M/s", "GB/s", "us"});
constexpr auto kVerbNames = std::to_array<std::string_view>({"tagged", "msg", "write", "read", "atomic", "fetch"});

struct FlagWord {
  std::string_view name;
  bool Cell::* member;
};
constexpr auto kFlagWords = std::to_array<FlagWord>({{"both-ways", &Cell::both_ways},
                                                     {"unexpected", &Cell::unexpected},
                                                     {"blocking", &Cell::blocking},
                                                     {"thread-safe", &Cell::thread_safe},
                                                     {"ipv6", &Cell::ipv6}});

struct CountWord {
  std::string_view prefix;
  std::size_t Cell::* member;
  std::size_t least;
  std::size_t most;
};
constexpr auto kCountWords = std::to_array<CountWord>({{"posted:", &Cell::posted, 0, 1'000'000},
                                                       {"waiting:", &Cell::waiting, 0, 1'000'000},
                                                       {"peers:", &Cell::peers, 1, 10'000},
                                                       {"window:", &Cell::window, 2, 65'536}});

std::vector<std::string> lower_case_parts(std::string_view name) {
  std::string text;
  for (const unsigned char letter : name) {
    if (std::isspace(letter) == 0) text += static_cast<char>(std::tolower(letter));
  }
  std::istringstream stream{text};
  std::vector<std::string> parts;
  for (std::string part; std::getline(stream, part, '/');) parts.push_back(part);
  return parts;
}

template <class Enum>
std::optional<Enum> find_named(const auto& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

void read_sizes(const std::string& text, Cell& cell) {
  const std::size_t dash = text.find('-');
  const auto smallest = parse_quantity(text.substr(0, dash), kBytes);
  const auto largest = dash == std::string::npos ? smallest : parse_quantity(text.substr(dash + 1), kBytes);
  if (!smallest || !largest || *smallest > *largest || *largest > kLargestMessage) {
    throw std::invalid_argument{"expected a size of up to 1GiB or a range such as 1-1KiB, not '" + text + "'"};
  }
  cell.smallest = *smallest;
  cell.largest = *largest;
}

void read_word(const std::string& word, Cell& cell) {
  if (word == "plain") return;
  if (const auto verb = find_named<Verb>(kVerbNames, word)) {
    if (cell.verb != Cell{}.verb && cell.verb != *verb)
      throw std::invalid_argument{"'" + word + "' is a second operation"};
    cell.verb = *verb;
    return;
  }
  for (const auto& [name, member] : kFlagWords) {
    if (word != name) continue;
    cell.*member = true;
    return;
  }
  for (const auto& [prefix, member, least, most] : kCountWords) {
    if (!word.starts_with(prefix)) continue;
    const auto count = parse_quantity(word.substr(prefix.size()), kCount);
    if (!count || *count < least || *count > most) {
      throw std::invalid_argument{"'" + word + "' needs a number from " + std::to_string(least) + " to " +
                                  std::to_string(most)};
    }
    cell.*member = *count;
    return;
  }
  throw std::invalid_argument{"unknown word '" + word + "'"};
}

}  // namespace

Cell parse_cell(std::string_view name) {
  const std::vector<std::string> parts = lower_case_parts(name);
  if (parts.size() < 2) throw std::invalid_argument{"expected METRIC/SIZE[/WORD]..., not '" + std::string{name} + "'"};
  const auto metric = find_named<Metric>(kMetricNames, parts[0]);
  if (!metric) throw std::invalid_argument{"expected latency, rate, bandwidth or first, not '" + parts[0] + "'"};
  Cell cell{.metric = *metric};
  read_sizes(parts[1], cell);
  for (const std::string& word : std::span{parts}.subspan(2)) read_word(word, cell);
  return cell;
}

std::string name_of(const Cell& cell) {
  std::ostringstream name;
  name << kMetricNames.at(static_cast<std::size_t>(cell.metric)) << '/' << cell.smallest;
  if (cell.largest != cell.smallest) name << '-' << cell.largest;
  if (cell.verb != Verb::kTagged) name << '/' << kVerbNames.at(static_cast<std::size_t>(cell.verb));
  for (const FlagWord& word : kFlagWords) {
    if (cell.*word.member) name << '/' << word.name;
  }
  for (const CountWord& word : kCountWords) {
    if (cell.*word.member != Cell{}.*word.member) name << '/' << word.prefix << cell.*word.member;
  }
  return name.str();
}

const char* unit_of(Metric metric) noexcept { return kUnitNames[static_cast<std::size_t>(metric)]; }

}  // namespace uet::bench::compare
