#include "sim/topology.hpp"

#include <numeric>
#include <stdexcept>

#include "sim/world.hpp"
#include "wire/extensions.hpp"

namespace uet::sim {
namespace {

using NodeId = Fabric::NodeId;

constexpr std::size_t kSmallestFrame = 64;
constexpr std::size_t kMostHosts = 65'536;

std::size_t leaf_size(const Topology& topology) noexcept {
  return topology.shape == Shape::kFatTree ? topology.ports / 2 : topology.hosts_per_leaf;
}

Duration host_delay(const Topology& topology) noexcept {
  return topology.shape == Shape::kPaths ? std::min<Duration>(topology.delay, 1us) : topology.delay;
}

void check_topology(const Topology& topology) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) throw std::invalid_argument{rule};
  };
  require(topology.ports >= 2 && topology.ports <= 64 && topology.ports % 2 == 0,
          "a fat tree's switches have an even number of ports, from 2 to 64");
  require(topology.leaves <= kMostHosts && topology.hosts_per_leaf <= kMostHosts && topology.hosts() >= 2 &&
              topology.hosts() <= kMostHosts,
          "a fabric has from 2 to 65536 hosts");
  require(topology.spines >= 1 && topology.spines <= 256, "a fabric has from 1 to 256 spines");
  require(topology.shape != Shape::kPaths || !topology.paths.empty(), "this topology needs the rates of its paths");
  require(topology.rate > 0 && std::ranges::count(topology.paths, 0) == 0, "a rate must be above zero");
  require(topology.mtu >= 576 && topology.mtu <= 65'535, "the MTU is from 576 to 65535 bytes");
  require(topology.overhead <= kKiB, "the overhead is 1 KiB at most");
  require(topology.loss >= 0 && topology.loss < 1, "the loss must be below 100%");
  require(topology.degraded_to > 0 && topology.degraded_to <= 1, "a degraded link keeps a share above 0 and up to 1");
  require(!topology.ecn_range || topology.ecn_range->from <= topology.ecn_range->to,
          "the lower ECN threshold comes first");
}

class Wiring {
 public:
  Wiring(const Topology& topology, Fabric& fabric) : topology_{topology}, fabric_{fabric} {}

  void add_leaves() {
    PortSettings last_hop = trunk_;
    last_hop.delay = host_delay(topology_);
    last_hop.loss = 0;
    last_hop.last_hop = true;
    if (topology_.ecn == Ecn::kNotLastHop) last_hop.ecn.reset();
    PortSettings nic{.rate = topology_.rate, .delay = last_hop.delay, .classes = {.control = kClasses.control}};
    nic.queue = topology_.nic_queue.value_or(nic.queue);

    const std::size_t size = leaf_size(topology_);
    for (std::size_t first = 0; first < fabric_.hosts(); first += size) {
      leaves_.push_back(add_switch("leaf", leaves_.size(), {first, first + size}));
      for (NodeId host = first; host < first + size; ++host) {
        fabric_.add_link(host, leaves_.back(), nic);
        fabric_.add_link(leaves_.back(), host, last_hop);
      }
    }
  }

  void add_paths() {
    for (std::size_t path = 0; path < topology_.paths.size(); ++path) {
      PortSettings settings = trunk_;
      settings.rate = topology_.paths[path];
      const std::string label = Fabric::path_label(path);
      fabric_.add_link(leaves_[0], leaves_[1], settings, label);
      fabric_.add_link(leaves_[1], leaves_[0], settings, label);
    }
  }

  void add_spines() {
    NodeId spine = 0;
    for (std::size_t number = 0; number < topology_.spines; ++number) {
      spine = add_switch("spine", number, {0, fabric_.hosts()});
      for (const NodeId leaf : leaves_) join(leaf, spine);
    }
    add_aliases(spine, leaves_[0]);
  }

  void add_pods_and_cores() {
    const std::size_t half = topology_.ports / 2;
    std::vector<NodeId> aggregators;
    for (std::size_t number = 0; number < leaves_.size(); ++number) {
      const std::size_t first_leaf = number / half * half;
      aggregators.push_back(add_switch("agg", number, {first_leaf * half, (first_leaf + half) * half}));
      for (const NodeId leaf : std::span{leaves_}.subspan(first_leaf, half)) join(leaf, aggregators.back());
    }
    NodeId core = 0;
    for (std::size_t number = 0; number < half * half; ++number) {
      core = add_switch("core", number, {0, fabric_.hosts()});
      for (std::size_t at = number / half; at < aggregators.size(); at += half) join(aggregators[at], core);
    }
    add_aliases(core, aggregators[half - 1]);
  }

 private:
  NodeId add_switch(const char* tier, std::size_t number, HostRange below) {
    return fabric_.add_switch(tier + std::to_string(number), below);
  }
  void join(NodeId lower, NodeId upper) {
    fabric_.add_link(lower, upper, trunk_);
    fabric_.add_link(upper, lower, trunk_);
  }
  void add_aliases(NodeId top, NodeId below) {
    fabric_.add_alias("one-spine", fabric_.nodes()[top].name);
    fabric_.add_alias("one-link", fabric_.nodes()[top].name + ':' + fabric_.nodes()[below].name);
  }

  const Topology& topology_;
  Fabric& fabric_;
  PortSettings trunk_ = topology_.switch_port();
  std::vector<NodeId> leaves_;
};

}  // namespace

std::size_t Topology::hosts() const noexcept {
  if (shape == Shape::kFatTree) return ports * ports * ports / 4;
  return hosts_per_leaf * (shape == Shape::kPaths ? 2 : leaves);
}

std::size_t Topology::frame_size(std::size_t payload) const noexcept {
  return std::max(payload + overhead, kSmallestFrame);
}

std::size_t Topology::full_frame() const noexcept {
  return frame_size(std::min(mtu - net::kIpv4AndUdpSize, wire::kMaxPacketSize) - wire::Opening::kSize);
}

Duration Topology::round_trip(std::size_t from, std::size_t to) const noexcept {
  const auto hop = [&](std::uint64_t hop_rate, Duration hop_delay) {
    return time_to_send(full_frame() + frame_size(wire::AckCc::kSize), hop_rate) + 2 * hop_delay;
  };
  const auto share = [&](std::size_t hosts_below) { return from / hosts_below == to / hosts_below; };
  const Duration edges = 2 * hop(rate, host_delay(*this));
  if (share(leaf_size(*this))) return edges;
  if (shape == Shape::kPaths) return edges + hop(std::ranges::max(paths), delay);
  return edges + (shape == Shape::kFatTree && !share(ports * ports / 4) ? 4 : 2) * hop(rate, delay);
}

PortSettings Topology::switch_port() const {
  const std::uint64_t bottleneck =
      shape == Shape::kPaths ? std::min(rate, std::reduce(paths.begin(), paths.end())) : rate;
  const auto frame = static_cast<double>(full_frame());
  const auto whole_frames = [&](double bytes) { return static_cast<std::size_t>(std::ceil(bytes / frame) * frame); };
  const std::size_t product = whole_frames(static_cast<double>(bottleneck) / 8 * in_seconds(round_trip()));

  PortSettings settings{.rate = rate,
                        .delay = delay,
                        .queue = queue.value_or(trimming ? product : 5 * product),
                        .classes = {.trimming = trimming, .control = priority ? kClasses.control : kClasses.data},
                        .random_victim = true,
                        .loss = loss};
  const auto span = static_cast<double>(std::min(product, settings.queue));
  if (ecn != Ecn::kOff) settings.ecn = ecn_range.value_or(EcnRange{whole_frames(span / 5), whole_frames(4 * span / 5)});
  return settings;
}

std::unique_ptr<Fabric> Topology::build(std::uint64_t seed) const {
  check_topology(*this);
  auto fabric = std::make_unique<Fabric>(hosts(), seed);
  Wiring wiring{*this, *fabric};
  wiring.add_leaves();
  if (shape == Shape::kFatTree) wiring.add_pods_and_cores();
  if (shape == Shape::kLeafSpine) wiring.add_spines();
  if (shape == Shape::kPaths) wiring.add_paths();
  for (const std::string& links : degraded) fabric->degrade(links, degraded_to);
  return fabric;
}

}  // namespace uet::sim
