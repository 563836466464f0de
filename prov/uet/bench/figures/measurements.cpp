#include "bench/figures/measurements.hpp"

#include <algorithm>
#include <array>
#include <sstream>
#include <stdexcept>

#include "util/bytes.hpp"

namespace uet::bench::figures {
namespace {

std::string next_field(std::istream& fields, char separator = '\t') {
  std::string field;
  std::getline(fields, field, separator);
  return field;
}

void read_turn(const std::string& line, Measurements& measurements) {
  using compare::Turn;
  std::istringstream fields{line};
  std::vector<Row>& rows = measurements[std::stoi(next_field(fields))];
  const Cell cell = compare::parse_cell(next_field(fields));
  const auto found = std::ranges::find(rows, cell, &Row::cell);
  Entry& entry = (found != rows.end() ? *found : rows.emplace_back(Row{cell})).entry_for(next_field(fields));
  Turn turn;
  for (const auto member : {&Turn::figure, &Turn::p50_us, &Turn::p99_us, &Turn::p999_us, &Turn::cpu_ns_per_byte}) {
    if (const std::string field = next_field(fields); !field.empty()) turn.*member = std::stod(field);
  }
  if (std::string excuse = next_field(fields); !excuse.empty()) {
    entry.excuse = std::move(excuse);
  } else {
    entry.turns.push_back(turn);
  }
}

}  // namespace

Measurements read_measurements(std::istream& in) {
  Measurements measurements;
  for (std::string line; std::getline(in, line);) {
    try {
      read_turn(line, measurements);
    } catch (const std::logic_error& error) {
      throw std::runtime_error{"cannot read the turn '" + line + "': " + error.what()};
    }
  }
  if (measurements.empty()) throw std::runtime_error{"there are no measurements"};
  return measurements;
}

const Row* find_row(const std::vector<Row>& rows, const Cell& cell) {
  const auto found = std::ranges::find(rows, cell, &Row::cell);
  return found != rows.end() ? &*found : nullptr;
}

bool is_ours(std::string_view contender) { return contender == "uet"; }

std::string size_text(std::size_t size) {
  for (const auto& [unit, name] : {std::pair{kKiB * kMiB, " GiB"}, {kMiB, " MiB"}, {kKiB, " KiB"}}) {
    if (size >= unit && size % unit == 0) return std::to_string(size / unit) + name;
  }
  return std::to_string(size) + " B";
}

std::string title_of(const Cell& cell) {
  constexpr auto kMetricTitles = std::to_array({"Latency", "Rate", "Stream", "First contact"});
  std::string title = kMetricTitles.at(static_cast<std::size_t>(cell.metric)) + (", " + size_text(cell.smallest));
  if (cell.largest != cell.smallest) title += " to " + size_text(cell.largest);
  std::istringstream words{name_of(cell)};
  next_field(words, '/');
  next_field(words, '/');
  while (!words.eof()) title += ", " + next_field(words, '/');
  return title;
}

const char* typeset_unit_of(const Cell& cell) {
  if (!cell.is_stream()) return "µs";
  return cell.metric == compare::Metric::kRate ? "million/s" : "GB/s";
}

}  // namespace uet::bench::figures
