#pragma once

#include <iosfwd>
#include <span>

#include "bench/compare/tournament.hpp"

namespace uet::bench::compare {

/// The table on the terminal.
class Report {
 public:
  Report(std::ostream& out, const Plan& plan);

  /// A line for each contender, with the ratio of the first one's figure to its own.
  void print(const Row& row);
  /// The speed of the first contender against the fastest rival and the fastest bare sockets, worst first.
  void print_ranking(std::span<const Row> rows);

 private:
  void print_line(std::string_view cell, std::string_view contender, std::initializer_list<std::string> columns);

  std::ostream& out_;
  std::string first_contender_;
  int cell_width_ = 0;
  int contender_width_ = 0;
  bool has_heading_ = false;
};

}  // namespace uet::bench::compare
