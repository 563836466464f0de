#pragma once

#include <iosfwd>

#include "sim/scenario.hpp"

namespace uet::sim {

/// What the run cost the machine that made it.
struct Cost {
  Duration wall_time{};
  std::size_t peak_memory = 0;
};

void write_json(std::ostream& out, const Scenario& scenario, const Results& results, const Cost& cost);

}  // namespace uet::sim
