#pragma once

#include <functional>
#include <iosfwd>
#include <map>
#include <random>
#include <vector>

#include "sim/host.hpp"

namespace uet::sim {

struct Packet {
  net::Address source;  ///< Its port is the entropy.
  net::Address destination;
  std::vector<std::byte> bytes;
  bool marked = false;
};

/// What a rule does to a packet.
struct Treatment {
  bool drop = false;
  bool mark = false;
  Duration delay{};
  /// A second copy arrives this much later.
  std::optional<Duration> duplicate;
};

/// Hosts that run the real core, joined by parallel paths, in virtual time. A seed decides everything.
class Network {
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
    /// Starts PSNs and message numbers just short of their wrap.
    bool near_wrap = false;
  };
  struct Tally {
    std::size_t sent = 0;
    std::size_t dropped = 0;
    std::size_t duplicated = 0;
    std::size_t reordered = 0;
  };
  using Rule = std::function<Treatment(const Packet&)>;

  explicit Network(const Options& options) : options_{options}, random_{options.seed} {}

  Time now() const noexcept { return now_; }
  const Options& options() const noexcept { return options_; }
  const Tally& tally() const noexcept { return tally_; }
  std::mt19937_64& random() noexcept { return random_; }
  unsigned path_of(const Packet& packet) const noexcept { return packet.source.port % options_.paths; }

  Host& add_host(const core::Config& config = {});
  /// Sees each packet as it is sent, on top of the random faults.
  void set_rule(Rule rule) { rule_ = std::move(rule); }
  /// Writes a line for each packet sent.
  void trace_to(std::ostream& out) noexcept { trace_ = &out; }
  void set_mtu(std::size_t mtu) noexcept { options_.mtu = mtu; }
  void send(Packet packet);

  /// False if `done()` has not held within `limit`.
  bool run_until(const std::function<bool()>& done, Duration limit);
  void run_for(Duration time);
  /// Until no packet is under way and no host has a deadline, so every PDC has closed.
  bool run_until_idle(Duration limit);

 private:
  bool chance(double probability) { return probability > 0 && std::bernoulli_distribution{probability}(random_); }
  Time next_event() const noexcept;
  void step();

  static constexpr Time kStart{1h};

  Options options_;
  std::mt19937_64 random_;
  Time now_ = kStart;
  std::vector<std::unique_ptr<Host>> hosts_;
  std::multimap<Time, Packet> under_way_;
  Rule rule_;
  std::ostream* trace_ = nullptr;
  Tally tally_;
};

}  // namespace uet::sim
