#pragma once

#include <iostream>
#include <sstream>

#include "bench/pair.hpp"

namespace uet::bench {

/// Both call this, and the leader prints each side's provider and counters as lines of "SIDE.NAME VALUE".
inline void report_counters(Pair& pair, const Endpoint& endpoint, std::string_view side) {
  std::ostringstream report;
  report << side << ".provider " << endpoint.description() << '\n';
  for (const auto& [name, value] : endpoint.counters()) report << side << '.' << name << ' ' << value << '\n';
  if (pair.is_leader()) {
    std::cout << report.str() << pair.channel().receive_string() << std::flush;
  } else {
    pair.channel().send_string(report.str());
  }
}

}  // namespace uet::bench
