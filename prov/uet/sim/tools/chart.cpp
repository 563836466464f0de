#include "sim/tools/chart.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ostream>

namespace uet::sim {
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

class Canvas {
 public:
  explicit Canvas(std::ostream& out) : out_{out} {}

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

void draw_chart(Canvas& canvas, const Chart& chart, double top, double x_end) {
  // A brief peak at the start would flatten all the rest.
  const double peak = highest_from(chart, 0);
  const double later = highest_from(chart, x_end / 100);
  const bool clipped = peak > 3 * later;
  const double highest = clipped ? later : peak;
  const double y_step = round_step(highest, 5);
  const double y_steps = std::ceil(highest / y_step);
  const auto place = [&](Point point) {
    const double height = std::min(point.y / y_step / y_steps, 1.0);
    return Point{std::lerp(kLeft, kRight, point.x / x_end), top + std::lerp(kBottom, kTop, height)};
  };

  canvas.text({kLeft, top + kTop - 12}, chart.title, "font-weight='bold'");
  if (clipped) {
    canvas.text({kRight, top + kTop - 12}, "peaks at " + std::to_string(std::lround(peak)) + " at the start",
                "text-anchor='end'");
  }
  for (int step = 0; step <= y_steps; ++step) {
    const Point start = place({0, step * y_step});
    canvas.line({start, {kRight, start.y}}, step == 0 ? "#444444" : "#e0e0e0");
    canvas.text({kLeft - 8, start.y + 4}, step * y_step, "text-anchor='end'");
  }
  const double x_step = round_step(x_end, 10);
  for (int step = 0; step * x_step <= x_end; ++step) {
    const Point foot = place({step * x_step, 0});
    canvas.line({foot, {foot.x, foot.y + 4}}, "#444444");
    canvas.text({foot.x, foot.y + 17}, step * x_step, "text-anchor='middle'");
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

void draw_charts(std::ostream& out, const std::string& heading, const std::string& x_label, double x_end,
                 const std::vector<Chart>& charts) {
  const double height = kHeadingHeight + kChartHeight * static_cast<double>(charts.size()) + 20;
  out << "<svg xmlns='http://www.w3.org/2000/svg' width='" << kWidth << "' height='" << height
      << "' font-family='sans-serif' font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n";
  Canvas canvas{out};
  canvas.text({kLeft, 24}, heading, "font-size='15'");
  for (std::size_t i = 0; i < charts.size(); ++i) {
    draw_chart(canvas, charts[i], kHeadingHeight + kChartHeight * static_cast<double>(i), x_end > 0 ? x_end : 1);
  }
  canvas.text({(kLeft + kRight) / 2, height - 12}, x_label, "text-anchor='middle'");
  out << "</svg>\n";
}

}  // namespace uet::sim
