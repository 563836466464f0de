#pragma once

#include <functional>
#include <iosfwd>
#include <map>

#include "sim/world.hpp"

namespace uet::sim {

/// What a rule does to a packet.
struct Treatment {
  bool drop = false;
  bool mark = false;
  net::Trim trim = net::Trim::kNone;
  Duration delay{};
  /// A second copy arrives this much later.
  std::optional<Duration> duplicate;
};

/// Joins the hosts by parallel paths without queues, and injects faults.
class Network final : public World {
 public:
  struct Options {
    std::uint64_t seed = 1;
    std::size_t mtu = 1500;
    unsigned paths = 4;
    Duration delay = 5us;
    /// Each path is this much longer than the one before.
    Duration path_skew{};
    /// The most that one packet is held up by chance. It reorders packets even within a path.
    Duration jitter{};
    double loss = 0;
    double duplication = 0;
    double marking = 0;
    double trimming = 0;
    /// Starts PSNs and message numbers just short of their wrap.
    bool near_wrap = false;
    bool sprays_each_packet = false;
  };
  struct Tally {
    std::size_t sent = 0;
    std::size_t dropped = 0;
    std::size_t duplicated = 0;
    std::size_t reordered = 0;
    std::size_t trimmed = 0;
  };
  using Rule = std::function<Treatment(const Packet&)>;

  explicit Network(const Options& options) : World{options.seed, options.mtu}, options_{options} {}

  const Options& options() const noexcept { return options_; }
  const Tally& tally() const noexcept { return tally_; }
  unsigned path_of(const Packet& packet) const noexcept { return packet.source.port % options_.paths; }

  Host& add_host(const core::Config& config = {}) {
    return World::add_host(config,
                           {.sprays_each_packet = options_.sprays_each_packet, .near_wrap = options_.near_wrap});
  }
  /// Sees each packet as it is sent, on top of the random faults.
  void set_rule(Rule rule) { rule_ = std::move(rule); }
  /// Writes a line for each packet sent.
  void trace_to(std::ostream& out) noexcept { trace_ = &out; }
  void send(Packet packet) override;

 private:
  Time transit_deadline() const noexcept override { return under_way_.empty() ? kNever : under_way_.begin()->first; }
  void move_packets() override;

  Options options_;
  std::multimap<Time, Packet> under_way_;
  Rule rule_;
  std::ostream* trace_ = nullptr;
  Tally tally_;
};

}  // namespace uet::sim
