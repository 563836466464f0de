#include "sim/ideal.hpp"

namespace uet::sim {
namespace {

/// All the links that lead one way across the edge of some hosts.
struct Crossing {
  void carry(const FlowResult& flow) {
    busy_until = std::max(busy_until, flow.start) + time_to_send(flow.wire_bytes, rate);
  }

  std::uint64_t rate = 0;
  Duration busy_until{};
};

}  // namespace

Duration ideal_completion(const Topology& topology, const Fabric& fabric, std::vector<FlowResult> flows) {
  std::map<HostRange, Crossing> exits;
  std::map<HostRange, Crossing> entries;
  for (const Fabric::Link& link : fabric.links()) {
    const HostRange from = fabric.nodes()[link.from].below;
    const HostRange to = fabric.nodes()[link.to].below;
    if (!from.contains(to)) exits[from].rate += link.port.settings().rate;
    if (!to.contains(from)) entries[to].rate += link.port.settings().rate;
  }

  std::ranges::sort(flows, {}, &Flow::start);
  Duration busy_until{};
  const auto load = [&](std::map<HostRange, Crossing>& crossings, auto inside, auto outside) {
    for (auto& [hosts, crossing] : crossings) {
      for (const FlowResult& flow : flows) {
        if (hosts.contains(flow.*inside) && !hosts.contains(flow.*outside)) crossing.carry(flow);
      }
      busy_until = std::max(busy_until, crossing.busy_until);
    }
  };
  load(exits, &Flow::from, &Flow::to);
  load(entries, &Flow::to, &Flow::from);

  Duration round_trip{};
  for (const Flow& flow : flows) round_trip = std::max(round_trip, topology.round_trip(flow.from, flow.to));
  return busy_until + round_trip - time_to_send(topology.full_frame(), topology.rate);
}

}  // namespace uet::sim
