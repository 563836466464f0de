// Line and bar charts as SVG. No text may need escaping.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace uet {

struct Point {
  double x = 0;
  double y = 0;
};

struct Series {
  std::string name;
  std::vector<Point> points;
  /// A threshold or a bound, drawn dashed and grey.
  bool is_guide = false;
};

struct Chart {
  std::string title;
  std::vector<Series> series;
  /// Of y, which otherwise starts at zero.
  bool is_logarithmic = false;
};

struct Tick {
  double value = 0;
  std::string label;
};

/// Reaches from its first tick to its last, or further to `end`.
struct Axis {
  std::vector<Tick> ticks;
  bool is_logarithmic = false;
  double end = 0;
};

struct Ratio {
  std::string name;
  double value = 1;
  std::string label;
};

/// Draws the charts one above the other, over the same range of x.
void draw_charts(std::ostream& out, const std::string& heading, const std::string& x_label, const Axis& x_axis,
                 const std::vector<Chart>& charts);
/// The same, with x from zero to `x_end`.
void draw_charts(std::ostream& out, const std::string& heading, const std::string& x_label, double x_end,
                 const std::vector<Chart>& charts);

/// Draws a bar for each ratio, from 1 on a logarithmic scale.
void draw_ratios(std::ostream& out, const std::string& heading, const std::string& x_label,
                 const std::vector<Ratio>& ratios);

}  // namespace uet
