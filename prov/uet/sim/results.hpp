// What a scenario gives.
#pragma once

#include <iosfwd>

#include "cc/settings.hpp"
#include "sim/load.hpp"
#include "sim/port.hpp"
#include "util/counters.hpp"

namespace uet::sim {

/// Times count from the start of the scenario, and packets are those that carry data.
struct FlowResult : Flow {
  /// When the sender had the last ACK. Nothing if the flow failed or ran out of time.
  std::optional<Duration> finish;
  /// As links count them: what was sent for the first time, and what arrived whole.
  std::uint64_t wire_bytes = 0;
  std::uint64_t arrived_bytes = 0;
  std::uint64_t packets = 0;
  std::uint64_t resends = 0;
  /// As the receiver saw them.
  std::uint64_t trims = 0;
  std::uint64_t marks = 0;
};

struct Sample {
  struct Watched {
    cc::Snapshot congestion;
    std::uint64_t arrived_bytes = 0;
  };

  Duration time{};
  /// The payload that has reached its receive buffers so far.
  std::uint64_t delivered_bytes = 0;
  /// The longest data queue of each kind.
  std::size_t nic_queue = 0;
  std::size_t fabric_queue = 0;
  std::size_t last_hop_queue = 0;
  /// One for each of Results::watched.
  std::vector<Watched> flows;
};

struct Results {
  bool complete() const noexcept { return finishes.size() == flows.size(); }
  /// Of the flows that finished, of which there must be one.
  Duration first() const { return finishes.at(0); }
  Duration median() const { return finishes.at(finishes.size() / 2); }
  Duration last() const { return finishes.at(finishes.size() - 1); }
  double ratio() const { return in_us(last()) / in_us(ideal); }
  /// Payload, in bits per second: over the whole run, or between the samples nearest to two times.
  double goodput() const noexcept { return goodput(0ns, elapsed); }
  double goodput(Duration from, Duration to) const noexcept;

  std::vector<FlowResult> flows;
  std::vector<Duration> finishes;  ///< In order.
  Duration elapsed{};
  /// The time that the bytes sent need at their bottleneck, plus a round trip, less one packet's time.
  /// It takes no account of loss, or of changes to the fabric.
  Duration ideal{};
  /// Summed over all ports, and over all hosts.
  PortCounters ports;
  Counters hosts;
  std::uint64_t socket_drops = 0;
  /// The flows that the samples follow.
  std::vector<std::size_t> watched;
  std::vector<Sample> samples;
};

/// A few lines for people.
std::ostream& operator<<(std::ostream& out, const Results& results);

}  // namespace uet::sim
