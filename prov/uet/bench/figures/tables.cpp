#include "bench/figures/tables.hpp"

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "bench/compare/suites.hpp"

namespace uet::bench::figures {
namespace {

using compare::figure_text;
using compare::Turn;
using Line = std::vector<std::string>;
using Kind = bool (*)(std::string_view contender);

constexpr std::string_view kBeginMarker = "[//]: # (begin ";
constexpr std::string_view kEndMarker = "[//]: # (end)";

void print_line(std::ostream& out, const Line& line) {
  for (const std::string& text : line) out << "| " << text << (text.empty() ? "" : " ");
  out << "|\n";
}

void print_heading(std::ostream& out, const Line& heading) {
  print_line(out, heading);
  for (std::size_t column = 0; column < heading.size(); ++column) out << "|---";
  out << "|\n";
}

std::string title_with_unit(const Cell& cell) { return title_of(cell) + " (" + typeset_unit_of(cell) + ")"; }

/// A statistic of the fastest contender of that kind.
std::string statistic_text(const Row& row, Kind kind, double Turn::* member) {
  const Entry* entry = row.fastest(kind);
  return entry != nullptr ? figure_text(entry->median(member)) : "-";
}

std::string best_figure_text(const Row& row, Kind kind) {
  if (const Entry* entry = row.fastest(kind)) {
    return figure_text(entry->median()) + (entry->contender.ends_with("ofi_rxm") ? " rxm" : "");
  }
  const auto has_failed = [&](const Entry& entry) {
    return kind(entry.contender) && entry.excuse.starts_with("failed");
  };
  return std::ranges::any_of(row.entries, has_failed) ? "failed" : "-";
}

/// The fastest figure of one kind over that of the other.
std::string ratio_text(const Row& row, Kind kind, Kind other) {
  const double speedup = row.speedup(row.fastest(kind), row.fastest(other));
  return figure_text(row.cell.is_stream() ? speedup : 1 / speedup);
}

/// uet, tcp, the ratio of their figures, and bare UDP.
void add_comparison(Line& line, const Row& row) {
  line.insert(line.end(), {best_figure_text(row, is_ours), best_figure_text(row, compare::is_rival),
                           ratio_text(row, is_ours, compare::is_rival), best_figure_text(row, compare::is_bare)});
}

std::string spread_text(const Row& row, Kind kind) {
  const Entry* entry = row.fastest(kind);
  return compare::percent_text(entry != nullptr ? entry->spread() : compare::kNoFigure);
}

void print_goals(std::ostream& out, const std::vector<Row>& rows) {
  print_heading(out, {"Work", "uet", "tcp", "Ratio", "Bare UDP", "Spread: uet; tcp", "CPU, ns/B: uet; tcp"});
  for (const Cell& cell : compare::suite_named("goals")) {
    const Row* row = find_row(rows, cell);
    if (row == nullptr) continue;
    Line line{title_with_unit(cell)};
    add_comparison(line, *row);
    line.push_back(spread_text(*row, is_ours) + "; " + spread_text(*row, compare::is_rival));
    line.push_back(statistic_text(*row, is_ours, &Turn::cpu_ns_per_byte) + "; " +
                   statistic_text(*row, compare::is_rival, &Turn::cpu_ns_per_byte));
    print_line(out, line);
  }
}

void print_percentiles(std::ostream& out, const std::vector<Row>& rows) {
  print_heading(out, {"Work (µs)", "uet, p50", "p99", "p99.9", "tcp, p50", "p99", "p99.9"});
  for (const char* name : {"latency/8", "latency/1KiB", "latency/64KiB", "latency/8/blocking", "latency/8/write",
                           "latency/8/read", "latency/8/fetch"}) {
    const Row* row = find_row(rows, compare::parse_cell(name));
    if (row == nullptr) continue;
    Line line{title_of(row->cell)};
    for (const Kind kind : {is_ours, compare::is_rival}) {
      for (const auto member : {&Turn::p50_us, &Turn::p99_us, &Turn::p999_us}) {
        line.push_back(statistic_text(*row, kind, member));
      }
    }
    print_line(out, line);
  }
}

void print_matrix(std::ostream& out, const Measurements& measurements) {
  Line heading{"Work"};
  for (const auto& [mtu, rows] : measurements) {
    heading.insert(heading.end(), {"uet, MTU " + std::to_string(mtu), "tcp", "Ratio", "Bare UDP"});
  }
  print_heading(out, heading);
  for (const Cell& cell : compare::suite_named("matrix")) {
    Line line{title_with_unit(cell)};
    bool was_measured = false;
    for (const auto& [mtu, rows] : measurements) {
      const Row* row = find_row(rows, cell);
      add_comparison(line, row != nullptr ? *row : Row{cell});
      was_measured |= row != nullptr;
    }
    if (was_measured) print_line(out, line);
  }
}

bool is_framed(std::string_view contender) { return contender == "bare-udp:framed"; }

void print_ceilings(std::ostream& out, const Measurements& measurements) {
  print_heading(out, {"Work", "MTU", "Bare / tcp", "Framed / tcp", "uet / framed"});
  for (const auto& [mtu, rows] : measurements) {
    for (const char* name : {"latency/8", "latency/4099", "latency/64KiB", "latency/1MiB", "bandwidth/1MiB",
                             "bandwidth/16MiB", "bandwidth/1MiB/both-ways"}) {
      const Row* row = find_row(rows, compare::parse_cell(name));
      if (row == nullptr) continue;
      print_line(out, {title_of(row->cell), std::to_string(mtu), ratio_text(*row, compare::is_bare, compare::is_rival),
                       ratio_text(*row, is_framed, compare::is_rival), ratio_text(*row, is_ours, is_framed)});
    }
  }
}

bool is_ours_on_xdp(std::string_view contender) { return contender == "uet:xdp"; }

void print_datapaths(std::ostream& out, const Measurements& measurements) {
  print_heading(out, {"Work", "MTU", "xdp", "udp", "tcp", "xdp / tcp"});
  for (const auto& [mtu, rows] : measurements) {
    for (const Row& row : rows) {
      print_line(out, {title_with_unit(row.cell), std::to_string(mtu), best_figure_text(row, is_ours_on_xdp),
                       best_figure_text(row, is_ours), best_figure_text(row, compare::is_rival),
                       ratio_text(row, is_ours_on_xdp, compare::is_rival)});
    }
  }
}

void print_table(std::ostream& out, const std::string& name, const Measurements& measurements) {
  if (name == "datapaths") return print_datapaths(out, measurements);
  if (name == "ceilings") return print_ceilings(out, measurements);
  if (name == "matrix") return print_matrix(out, measurements);
  for (const auto& [mtu, rows] : measurements) {
    if (name == "goals-" + std::to_string(mtu)) return print_goals(out, rows);
    if (name == "percentiles-" + std::to_string(mtu)) return print_percentiles(out, rows);
  }
  throw std::runtime_error{"the measurements give no table '" + name + "'"};
}

}  // namespace

std::string with_fresh_tables(std::istream& page, const Measurements& measurements) {
  std::ostringstream out;
  for (std::string line; std::getline(page, line);) {
    out << line << '\n';
    if (!line.starts_with(kBeginMarker)) continue;
    const std::string name = line.substr(kBeginMarker.size(), line.find(')') - kBeginMarker.size());
    while (!line.starts_with(kEndMarker)) {
      if (!std::getline(page, line) || line.starts_with(kBeginMarker)) {
        throw std::runtime_error{"the table '" + name + "' has no end marker"};
      }
    }
    out << '\n';
    print_table(out, name, measurements);
    out << '\n' << line << '\n';
  }
  return out.str();
}

}  // namespace uet::bench::figures
