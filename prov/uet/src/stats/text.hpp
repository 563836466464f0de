// An endpoint's statistics in words.
#pragma once

#include <string>

#include "core/inspection.hpp"

namespace uet::stats {

struct Label {
  net::Address address;
  std::string interface;
  const char* datapath = "";
};

// The lines of a board.
std::string column_lines();
/// Lacks the values and the line's end.
std::string endpoint_line(const Label& label);
/// Continues that line, and adds those of the peers and paths.
void append_values(const core::Inspection& inspection, std::string& text);

/// One line for people, with the counters that are not zero.
std::string summary_line(const Label& label, const Counters& counters);

}  // namespace uet::stats
