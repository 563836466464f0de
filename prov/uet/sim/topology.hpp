// The fabrics that the simulator can build.
#pragma once

#include "sim/fabric.hpp"

namespace uet::sim {

enum class Shape : std::uint8_t {
  kFatTree,    ///< Three tiers of switches with `ports` each.
  kLeafSpine,  ///< Every one of the `leaves` is joined to every one of the `spines`.
  kPaths,      ///< Two leaves, joined by one link for each of the `paths`.
};

enum class Ecn : std::uint8_t { kOff, kOn, kNotLastHop };

/// The defaults are the consortium's reference fat tree, in which a full packet counts as 4,150 bytes.
struct Topology {
  static Topology fat_tree() { return {}; }
  static Topology leaf_spine() { return {.shape = Shape::kLeafSpine}; }
  /// That leaf-spine at the speed and delay of software hosts.
  static Topology slow_leaf_spine() { return {.shape = Shape::kLeafSpine, .rate = 10'000'000'000, .delay = 12'500ns}; }
  static Topology parallel_paths(std::vector<std::uint64_t> rates, Duration delay, std::size_t hosts_per_side = 1) {
    return {.shape = Shape::kPaths, .hosts_per_leaf = hosts_per_side, .paths = std::move(rates), .delay = delay};
  }

  std::size_t hosts() const noexcept;
  /// What links count for a UDP payload, and for the largest that the core sends once a PDC is open.
  std::size_t frame_size(std::size_t payload) const noexcept;
  std::size_t full_frame() const noexcept;
  /// The unloaded round trip of a full packet and its ACK, between two hosts or over the longest path.
  Duration round_trip(std::size_t from, std::size_t to) const noexcept;
  Duration round_trip() const noexcept { return round_trip(0, hosts() - 1); }
  /// Throws std::invalid_argument if it makes no sense.
  std::unique_ptr<Fabric> build(std::uint64_t seed) const;
  /// Those of the links between switches, with every default filled in.
  PortSettings switch_port() const;

  Shape shape = Shape::kFatTree;
  std::size_t ports = 8;
  std::size_t leaves = 16;
  std::size_t spines = 8;
  std::size_t hosts_per_leaf = 8;
  std::vector<std::uint64_t> paths;
  /// Of every link but the `paths`, in bits per second.
  std::uint64_t rate = 100'000'000'000;
  /// Of every link, one way. Beside `paths` the hosts' own links take a microsecond at most.
  Duration delay = 1us;
  std::size_t mtu = 4194;
  /// What links count on top of the UDP payload.
  std::size_t overhead = 8;
  /// By default one bandwidth-delay product with trimming, and five without.
  std::optional<std::size_t> queue;
  std::optional<std::size_t> nic_queue;
  bool trimming = true;
  /// Whether switches let control packets go first. NICs always do.
  bool priority = true;
  /// By default everywhere, but a scenario with receiver credits leaves out the last hop.
  std::optional<Ecn> ecn;
  /// By default from a fifth to four fifths of that product, or of a shorter queue.
  std::optional<EcnRange> ecn_range;
  /// The chance on each link between switches.
  double loss = 0;
  /// Links, as Fabric::select takes them. "one-link" and "one-spine" name those of the reference scenarios.
  std::vector<std::string> degraded;
  double degraded_to = 0.25;
};

/// The DSCP values of simulated hosts and switches.
inline constexpr net::TrafficClasses kClasses{.trimming = true, .control = net::TrafficClasses::kUsualControl};

}  // namespace uet::sim
