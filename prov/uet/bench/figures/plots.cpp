#include "bench/figures/plots.hpp"

#include <array>
#include <sstream>

#include "bench/compare/suites.hpp"
#include "tools/common/chart.hpp"

namespace uet::bench::figures {
namespace {

using compare::Metric;

struct Curve {
  const char* name;
  bool (*is_wanted)(std::string_view contender);
  bool is_ceiling = false;
};

constexpr auto kCurves = std::to_array<Curve>({
    {"uet", is_ours},
    {"tcp", [](std::string_view contender) { return contender == "tcp"; }},
    {"tcp;ofi_rxm", [](std::string_view contender) { return contender == "tcp;ofi_rxm"; }},
    {"bare UDP", compare::is_bare, true},
});

/// A figure over the size of plain tagged messages.
struct SizePlot {
  const char* file;
  const char* heading;
  Metric source;
  /// From the source's figure.
  double (*figure)(double figure, double size);
  bool is_logarithmic;
  /// The axis has a tick at each power of `tick_factor` up to this.
  std::size_t largest;
  std::size_t tick_factor;
};

constexpr double unchanged(double figure, double /*size*/) { return figure; }
constexpr double millions_a_second(double gigabytes, double size) { return gigabytes * 1000 / size; }

constexpr auto kSizePlots = std::to_array<SizePlot>({
    {"bandwidth.svg", "Bandwidth of a stream, GB/s", Metric::kBandwidth, unchanged, false, 1U << 30U, 8},
    {"rate.svg", "Messages in a stream, million/s", Metric::kBandwidth, millions_a_second, true, 1U << 16U, 4},
    {"latency.svg", "Half a round trip, µs", Metric::kLatency, unchanged, true, 1U << 20U, 4},
});

Series series_of(const SizePlot& plot, const Curve& curve, const std::vector<Row>& rows) {
  Series series{.name = curve.name, .is_guide = curve.is_ceiling};
  for (const Cell& cell : compare::suite_named("sizes")) {
    const Row* row = cell.metric == plot.source && cell.largest <= plot.largest ? find_row(rows, cell) : nullptr;
    const Entry* entry = row != nullptr ? row->fastest(curve.is_wanted) : nullptr;
    const auto size = static_cast<double>(cell.largest);
    if (entry != nullptr) series.points.push_back({size, plot.figure(entry->median(), size)});
  }
  return series;
}

std::string draw_over_size(const SizePlot& plot, const Measurements& measurements) {
  Axis sizes{.is_logarithmic = true};
  for (std::size_t size = 1; size <= plot.largest; size *= plot.tick_factor) {
    sizes.ticks.push_back({static_cast<double>(size), size_text(size)});
  }
  std::vector<Chart> charts;
  for (const auto& [mtu, rows] : measurements) {
    charts.push_back({.title = "MTU " + std::to_string(mtu), .is_logarithmic = plot.is_logarithmic});
    for (const Curve& curve : kCurves) charts.back().series.push_back(series_of(plot, curve, rows));
  }
  std::ostringstream svg;
  draw_charts(svg, plot.heading, "Message size", sizes, charts);
  return svg.str();
}

std::string draw_headline(int mtu, const std::vector<Row>& rows) {
  std::vector<Ratio> ratios;
  for (const Cell& cell : compare::suite_named("goals")) {
    const Row* row = find_row(rows, cell);
    if (row == nullptr) continue;
    const Entry* ours = row->fastest(is_ours);
    const Entry* rival = row->fastest(compare::is_rival);
    if (ours == nullptr || rival == nullptr) continue;
    const double speedup = row->speedup(ours, rival);
    ratios.push_back({title_of(cell), speedup,
                      compare::figure_text(speedup) + "×: " + compare::figure_text(ours->median()) + " against " +
                          compare::figure_text(rival->median()) + " " + typeset_unit_of(cell)});
  }
  std::ostringstream svg;
  draw_ratios(svg, "uet against the faster of tcp and tcp;ofi_rxm, on one virtual link at MTU " + std::to_string(mtu),
              "Times as fast", ratios);
  return svg.str();
}

}  // namespace

std::map<std::string, std::string> draw_plots(const Measurements& measurements) {
  const auto& [largest_mtu, rows] = *measurements.begin();
  std::map<std::string, std::string> plots{{"headline.svg", draw_headline(largest_mtu, rows)}};
  for (const SizePlot& plot : kSizePlots) plots[plot.file] = draw_over_size(plot, measurements);
  return plots;
}

}  // namespace uet::bench::figures
