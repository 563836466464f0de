#include "bench/compare/report.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ostream>

namespace uet::bench::compare {
namespace {

constexpr int kFigureWidth = 8;

}  // namespace

Report::Report(std::ostream& out, const Plan& plan) : out_{out}, first_contender_{plan.contenders.front().name} {
  for (const Cell& cell : plan.cells) cell_width_ = std::max(cell_width_, static_cast<int>(name_of(cell).size()));
  for (const Contender& contender : plan.contenders) {
    contender_width_ = std::max(contender_width_, static_cast<int>(contender.name.size()));
  }
}

void Report::print_line(std::string_view cell, std::string_view contender, std::initializer_list<std::string> columns) {
  std::print(out_, "{:{}}  {:{}}", cell, cell_width_, contender, contender_width_);
  for (const std::string& column : columns) std::print(out_, " {:>{}}", column, kFigureWidth);
  out_ << '\n' << std::flush;
}

void Report::print(const Row& row) {
  if (!std::exchange(has_heading_, true)) {
    print_line("", "", {"median", "unit", "spread", "ratio", "CPU ns/B", "p50 us", "p99 us", "p99.9 us"});
  }
  const Entry& first = row.entries.front();
  for (const Entry& entry : row.entries) {
    const std::string cell = &entry == &first ? name_of(row.cell) : "";
    if (!entry.excuse.empty()) {
      print_line(cell, entry.contender, {"  " + entry.excuse});
      continue;
    }
    const bool has_ratio = &entry != &first && first.contender == first_contender_;
    print_line(cell, entry.contender,
               {figure_text(entry.median()), unit_of(row.cell.metric), percent_text(entry.spread()),
                figure_text(has_ratio ? first.median() / entry.median() : kNoFigure),
                figure_text(entry.median(&Turn::cpu_ns_per_byte)), figure_text(entry.median(&Turn::p50_us)),
                figure_text(entry.median(&Turn::p99_us)), figure_text(entry.median(&Turn::p999_us))});
  }
}

void Report::print_ranking(std::span<const Row> rows) {
  std::multimap<double, const Row*> by_speedup;
  for (const Row& row : rows) {
    const double speedup = row.speedup(&row.entries.front(), row.fastest(is_rival));
    if (row.entries.front().contender == first_contender_ && std::isfinite(speedup)) by_speedup.emplace(speedup, &row);
  }
  if (by_speedup.empty()) return;
  out_ << "\nThe speed of " << first_contender_ << " against the fastest other provider and bare UDP, worst first:\n";
  print_line("", "", {"other", "bare"});
  for (const auto& [speedup, row] : by_speedup) {
    print_line(name_of(row->cell), row->fastest(is_rival)->contender,
               {figure_text(speedup), figure_text(row->speedup(&row->entries.front(), row->fastest(is_bare)))});
  }
}

}  // namespace uet::bench::compare
