// One run of the real core on a simulated fabric.
#pragma once

#include "core/config.hpp"
#include "sim/results.hpp"
#include "sim/topology.hpp"

namespace uet::sim {

struct TimedChange {
  Duration at{};
  Change change;
};

struct Scenario {
  Topology topology;
  Load load;
  /// Of every host. Whether it hears of trims follows the topology.
  core::Config config;
  /// Gives the core the fabric's link rate and round trip, where `config` has none. Otherwise it must measure them.
  bool configured = true;
  /// As on AF_XDP. Otherwise each burst takes one path, as on sockets.
  bool sprays_each_packet = true;
  /// By default 64, or as many as sockets have.
  std::optional<unsigned> entropy_count;
  /// See Host::Options.
  std::uint64_t read_rate = 0;
  std::vector<TimedChange> changes;
  std::uint64_t seed = 1;
  Duration time_limit = 10s;
};

/// Is told, at each sample, the virtual time and the share of the payload that has been delivered.
using Progress = std::function<void(Duration, double)>;

/// Throws std::invalid_argument if the scenario makes no sense.
Results simulate(const Scenario& scenario, const Progress& progress = {});

}  // namespace uet::sim
