#pragma once

#include "sim/results.hpp"
#include "sim/topology.hpp"

namespace uet::sim {

/// See Results::ideal. The bottleneck is the way into or out of a host, or of the hosts below a switch.
Duration ideal_completion(const Topology& topology, const Fabric& fabric, std::vector<FlowResult> flows);

}  // namespace uet::sim
