#pragma once

#include <map>
#include <string>
#include <vector>

#include "bench/endpoint.hpp"
#include "bench/flows/plan.hpp"

namespace uet::bench::flows {

struct Period {
  Duration start;
  Duration end;
};

struct Results {
  /// Empty if every flow used a socket.
  std::string provider;
  /// For each flow, in order of time and never empty.
  std::vector<std::vector<Arrival>> arrivals;
  /// When each command ran.
  std::vector<Period> commands;
  /// For each endpoint.
  std::map<std::string, Counters> counters;
  /// The least part of the run that any worker spent on a CPU. They never sleep, so the rest was taken from them.
  double least_cpu_share = 1;
};

/// Starts a Worker on each host with this program's `arguments`, and runs the commands. Sleeps while the flows run.
Results coordinate(const Plan& plan, const std::vector<std::string>& arguments);

}  // namespace uet::bench::flows
