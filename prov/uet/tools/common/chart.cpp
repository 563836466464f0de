#include "tools/common/chart.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ostream>
#include <sstream>

namespace uet {
namespace {

constexpr double kWidth = 960;
constexpr double kHeadingHeight = 36;
constexpr double kChartHeight = 220;
constexpr double kLeft = 64;
constexpr double kRight = 790;
/// From the top of a chart.
constexpr double kTop = 32;
constexpr double kBottom = 190;
constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#000000"};

/// 1, 2 or 5 times a power of ten, so that the range has at most `most` steps.
double round_step(double range, double most) {
  const double power = std::pow(10, std::floor(std::log10(range / most)));
  for (const double factor : {1, 2, 5}) {
    if (range <= most * factor * power) return factor * power;
  }
  return 10 * power;
}

Tick tick_at(double value) {
  std::ostringstream label;
  label << value;
  return {value, label.str()};
}

Axis linear_axis(double step, double end) {
  Axis axis{.end = end};
  for (int steps = 0; steps * step <= end; ++steps) axis.ticks.push_back(tick_at(steps * step));
  return axis;
}

/// Has ticks at 1, 2 and 5 times the powers of ten, or over a wide range at the powers alone.
Axis logarithmic_axis(double least, double most) {
  const std::vector<double> factors = most > 500 * least ? std::vector<double>{1} : std::vector<double>{1, 2, 5};
  Axis axis{.is_logarithmic = true};
  for (auto exponent = static_cast<int>(std::floor(std::log10(least)));; ++exponent) {
    for (const double factor : factors) {
      const double value = factor * std::pow(10, exponent);
      if (value <= least) axis.ticks.clear();
      axis.ticks.push_back(tick_at(value));
      if (value >= most && axis.ticks.size() > 1) return axis;
    }
  }
}

/// From 0 at the start of the axis to 1 at its end.
double share_of(const Axis& axis, double value) {
  const double start = axis.ticks.front().value;
  const double end = std::max(axis.end, axis.ticks.back().value);
  return axis.is_logarithmic ? std::log(value / start) / std::log(end / start) : (value - start) / (end - start);
}

/// A picture with a heading, and the label of x at its foot.
class Canvas {
 public:
  Canvas(std::ostream& out, double body_height, const std::string& heading, const std::string& x_label) : out_{out} {
    const double height = kHeadingHeight + body_height + 20;
    out << "<svg xmlns='http://www.w3.org/2000/svg' width='" << kWidth << "' height='" << height
        << "' font-family='sans-serif' font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n";
    text({kLeft, 24}, heading, "font-size='15'");
    text({(kLeft + kRight) / 2, height - 12}, x_label, "text-anchor='middle'");
  }
  Canvas(const Canvas&) = delete;
  Canvas& operator=(const Canvas&) = delete;
  ~Canvas() { out_ << "</svg>\n"; }

  void box(Point corner, Point size, const char* colour) {
    out_ << "<rect x='" << corner.x << "' y='" << corner.y << "' width='" << size.x << "' height='" << size.y
         << "' fill='" << colour << "'/>\n";
  }
  void text(Point at, const auto& content, const char* attributes = "") {
    out_ << "<text x='" << at.x << "' y='" << at.y << "' " << attributes << '>' << content << "</text>\n";
  }
  void line(const std::vector<Point>& points, const char* colour, bool dashed = false) {
    out_ << "<polyline fill='none' stroke-linejoin='round' stroke='" << colour
         << (dashed ? "' stroke-dasharray='5 4" : "") << "' points='";
    for (const Point& point : points)
      out_ << std::round(point.x * 10) / 10 << ',' << std::round(point.y * 10) / 10 << ' ';
    out_ << "'/>\n";
  }

 private:
  std::ostream& out_;
};

double highest_from(const Chart& chart, double x) {
  double highest = 0;
  for (const Series& series : chart.series) {
    for (const Point& point : series.points) highest = std::max(highest, point.x >= x ? point.y : 0);
  }
  return highest > 0 ? highest : 1;
}

Axis y_axis_of(const Chart& chart, double highest) {
  if (!chart.is_logarithmic) {
    const double step = round_step(highest, 5);
    return linear_axis(step, std::ceil(highest / step) * step);
  }
  double least = highest;
  for (const Series& series : chart.series) {
    for (const Point& point : series.points) least = std::min(least, point.y);
  }
  return logarithmic_axis(least, highest);
}

void draw_chart(Canvas& canvas, const Chart& chart, double top, const Axis& x_axis) {
  // A brief peak at the start would flatten all the rest.
  const double peak = highest_from(chart, 0);
  const double later = highest_from(chart, x_axis.end / 100);
  const bool clipped = peak > 3 * later;
  const Axis y_axis = y_axis_of(chart, clipped ? later : peak);
  const auto place = [&](Point point) {
    const double height = std::min(share_of(y_axis, point.y), 1.0);
    return Point{std::lerp(kLeft, kRight, share_of(x_axis, point.x)), top + std::lerp(kBottom, kTop, height)};
  };
  const Point origin{x_axis.ticks.front().value, y_axis.ticks.front().value};

  canvas.text({kLeft, top + kTop - 12}, chart.title, "font-weight='bold'");
  if (clipped) {
    canvas.text({kRight, top + kTop - 12}, "peaks at " + std::to_string(std::lround(peak)) + " at the start",
                "text-anchor='end'");
  }
  for (const Tick& tick : y_axis.ticks) {
    const Point start = place({origin.x, tick.value});
    canvas.line({start, {kRight, start.y}}, &tick == &y_axis.ticks.front() ? "#444444" : "#e0e0e0");
    canvas.text({kLeft - 8, start.y + 4}, tick.label, "text-anchor='end'");
  }
  for (const Tick& tick : x_axis.ticks) {
    const Point foot = place({tick.value, origin.y});
    canvas.line({foot, {foot.x, foot.y + 4}}, "#444444");
    canvas.text({foot.x, foot.y + 17}, tick.label, "text-anchor='middle'");
  }

  for (std::size_t i = 0; i < chart.series.size(); ++i) {
    const Series& series = chart.series[i];
    const char* colour = series.is_guide ? "#777777" : kColours[i % kColours.size()];
    std::vector<Point> points(series.points.size());
    std::ranges::transform(series.points, points.begin(), place);
    canvas.line(points, colour, series.is_guide);
    const double legend = top + kTop + 6 + 18 * static_cast<double>(i);
    canvas.line({{kRight + 16, legend}, {kRight + 38, legend}}, colour, series.is_guide);
    canvas.text({kRight + 44, legend + 4}, series.name);
  }
}

}  // namespace

void draw_charts(std::ostream& out, const std::string& heading, const std::string& x_label, const Axis& x_axis,
                 const std::vector<Chart>& charts) {
  Canvas canvas{out, kChartHeight * static_cast<double>(charts.size()), heading, x_label};
  for (std::size_t i = 0; i < charts.size(); ++i) {
    draw_chart(canvas, charts[i], kHeadingHeight + kChartHeight * static_cast<double>(i), x_axis);
  }
}

void draw_charts(std::ostream& out, const std::string& heading, const std::string& x_label, double x_end,
                 const std::vector<Chart>& charts) {
  const double end = x_end > 0 ? x_end : 1;
  draw_charts(out, heading, x_label, linear_axis(round_step(end, 10), end), charts);
}

void draw_ratios(std::ostream& out, const std::string& heading, const std::string& x_label,
                 const std::vector<Ratio>& ratios) {
  constexpr double kRowHeight = 22;
  constexpr double kNamesEnd = 190;
  constexpr double kBarsEnd = 690;
  double least = 1;
  double most = 1;
  for (const Ratio& ratio : ratios) {
    least = std::min(least, ratio.value);
    most = std::max(most, ratio.value);
  }
  const Axis axis = logarithmic_axis(least, most);
  const auto x_of = [&](double value) { return std::lerp(kNamesEnd + 12, kBarsEnd, share_of(axis, value)); };
  const double rows_height = kRowHeight * static_cast<double>(ratios.size());

  Canvas canvas{out, rows_height + 40, heading, x_label};
  double top = kHeadingHeight + 8;
  for (const Tick& tick : axis.ticks) {
    const double x = x_of(tick.value);
    canvas.line({{x, top}, {x, top + rows_height}}, tick.value == 1 ? "#444444" : "#e0e0e0");
    canvas.text({x, top + rows_height + 15}, tick.label, "text-anchor='middle'");
  }
  for (const Ratio& ratio : ratios) {
    const auto [left, right] = std::minmax({x_of(1), x_of(ratio.value)});
    canvas.text({kNamesEnd, top + 15}, ratio.name, "text-anchor='end'");
    canvas.box({left, top + 4}, {right - left, kRowHeight - 8}, kColours[ratio.value >= 1 ? 0 : 1]);
    canvas.text({right + 6, top + 15}, ratio.label);
    top += kRowHeight;
  }
}

}  // namespace uet
