// The figures of a comparison, and their statistics. A figure that does not exist is NaN.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "bench/compare/cell.hpp"

namespace uet::bench::compare {

inline constexpr double kNoFigure = std::numeric_limits<double>::quiet_NaN();
inline constexpr std::string_view kBareUdp = "bare-udp";

/// What one turn of one contender gave.
struct Turn {
  /// In the unit of the cell's metric.
  double figure = kNoFigure;
  double p50_us = kNoFigure;
  double p99_us = kNoFigure;
  double p999_us = kNoFigure;
  /// Of both processes, with all their threads.
  double cpu_ns_per_byte = kNoFigure;
  double cpu_ns_per_operation = kNoFigure;
};

/// One contender in one cell.
struct Entry {
  std::string contender;
  std::vector<Turn> turns;
  /// Why it has no figures: "cannot: CAUSE" or "failed: CAUSE".
  std::string excuse;

  double median(double Turn::* member = &Turn::figure) const;
  /// The distance between the best and the worst turn, as a share of the median.
  double spread() const;
};

struct Row {
  Cell cell;
  std::vector<Entry> entries;

  /// Adds the entry if it is new.
  Entry& entry_for(const std::string& contender);
  /// The fastest of the entries that have figures and whose contender `is_wanted`, or null.
  const Entry* fastest(bool (*is_wanted)(std::string_view contender)) const;
  /// How many times faster `entry` is than `other`, whatever the metric. Either may be null.
  double speedup(const Entry* entry, const Entry* other) const;
};

bool is_bare(std::string_view contender);
/// A libfabric provider other than uet.
bool is_rival(std::string_view contender);

/// Three significant digits, or "-".
std::string figure_text(double figure);
std::string percent_text(double share);

}  // namespace uet::bench::compare
