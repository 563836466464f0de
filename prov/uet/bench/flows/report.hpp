// The results of a run, as lines of "NAME VALUE". Flows and commands are numbered from 1.
#pragma once

#include <ostream>

#include "bench/flows/coordinator.hpp"

namespace uet::bench::flows {

/// Rates, stalls and percentiles leave out what arrived before `skip`.
void print_figures(std::ostream& out, const Plan& plan, const Results& results, Duration skip);

/// The sums of uet's counters over the sending endpoints, and over the receiving ones.
void print_counters(std::ostream& out, const Plan& plan, const Results& results);

/// For each step a line: "timeline", the step's start in ms, and each flow's goodput in MB/s.
void print_timeline(std::ostream& out, const Plan& plan, const Results& results, Duration step);

}  // namespace uet::bench::flows
