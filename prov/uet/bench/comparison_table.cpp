#include "bench/comparison_table.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <limits>
#include <sstream>

namespace uet::bench {
namespace {

constexpr int kMetricWidth = 16;
constexpr int kColumnWidth = 11;

double median(std::vector<double> samples) {
  if (samples.empty()) return std::numeric_limits<double>::quiet_NaN();
  std::sort(samples.begin(), samples.end());
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

/// A filter can leave a provider out, and the bandwidth of empty messages has no ratio.
std::string figure_text(double figure, int decimals) {
  if (!std::isfinite(figure)) return "-";
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << figure;
  return text.str();
}

std::string size_text(std::size_t size) {
  if (size >= kMiB && size % kMiB == 0) return std::to_string(size / kMiB) + " MiB";
  if (size >= kKiB && size % kKiB == 0) return std::to_string(size / kKiB) + " KiB";
  return std::to_string(size) + " B";
}

}  // namespace

ComparisonTable::ComparisonTable(std::vector<std::string> providers)
    : providers_{std::move(providers)}, samples_(providers_.size()) {}

void ComparisonTable::expect(const std::string& benchmark_name, Row row, std::size_t provider_index) {
  cells_.emplace(benchmark_name, Cell{row, provider_index});
}

void ComparisonTable::print_column(const std::string& value) {
  const auto longest = std::max_element(providers_.begin(), providers_.end(),
                                        [](const auto& left, const auto& right) { return left.size() < right.size(); });
  const int ratio_title_width = static_cast<int>(providers_.front().size() + 1 + longest->size());
  GetOutputStream() << ' ' << std::right << std::setw(std::max(kColumnWidth, ratio_title_width)) << value;
}

bool ComparisonTable::ReportContext(const Context& /*context*/) {
  GetOutputStream() << std::setw(kMetricWidth) << "";
  print_column("size");
  for (const auto& provider : providers_) print_column(provider);
  for (const auto& other : std::span{providers_}.subspan(1)) print_column(providers_.front() + "/" + other);
  GetOutputStream() << '\n';
  return true;
}

void ComparisonTable::ReportRuns(const std::vector<Run>& runs) {
  for (const auto& run : runs) {
    if (run.run_type != Run::RT_Iteration) continue;
    const auto& [row, provider_index] = cells_.at(run.run_name.function_name);
    if (row_ != row) print_row();
    row_ = row;
    samples_[provider_index].push_back(row.metric->figure(
        run.real_accumulated_time / static_cast<double>(run.iterations), static_cast<double>(row.message_size)));
  }
}

void ComparisonTable::Finalize() { print_row(); }

void ComparisonTable::print_row() {
  if (!row_) return;
  auto& out = GetOutputStream();
  out << std::left << std::setw(kMetricWidth) << std::string{row_->metric->name} + ", " + row_->metric->unit;
  print_column(size_text(row_->message_size));
  for (const auto& samples : samples_) print_column(figure_text(median(samples), 3));
  for (const auto& other : std::span{samples_}.subspan(1)) {
    print_column(figure_text(median(samples_.front()) / median(other), 2));
  }
  out << std::endl;
  for (auto& samples : samples_) samples.clear();
}

}  // namespace uet::bench
