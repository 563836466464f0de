#pragma once

#include <iosfwd>

#include "sim/scenario.hpp"

namespace uet::sim {

/// Draws windows, rates, queues and completion times over the time of the run.
void write_svg(std::ostream& out, const Scenario& scenario, const Results& results);

}  // namespace uet::sim
