#pragma once

#include "tools/stat/job.hpp"

namespace uet::stat {

struct TableOptions {
  Depth depth = Depth::kEndpoints;
  /// Counts are given for each second, and the rows that have a note come first.
  bool live = false;
  /// Under each row, all its counters that are not zero.
  bool all_counters = false;
};

/// The lines of a table for each level down to the depth.
std::vector<std::string> as_tables(const Survey& survey, const TableOptions& options);

}  // namespace uet::stat
