// Line charts as SVG.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace uet::sim {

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

/// Both axes start at zero. No text may need escaping.
struct Chart {
  std::string title;
  std::vector<Series> series;
};

/// Draws the charts one above the other, over the same range of x.
void draw_charts(std::ostream& out, const std::string& heading, const std::string& x_label, double x_end,
                 const std::vector<Chart>& charts);

}  // namespace uet::sim
