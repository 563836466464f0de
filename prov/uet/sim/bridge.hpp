#pragma once

#include <iosfwd>

#include "sim/ethernet_frame.hpp"
#include "sim/fabric.hpp"
#include "util/hash.hpp"

namespace uet::sim {

/// A learning Ethernet switch that takes real packets through the model. Each of its ports is reached by parallel
/// paths. Only unicast IP traffic takes them: the rest passes at once. It makes no system call and reads no clock.
class Bridge {
 public:
  struct Settings {
    std::vector<std::string> ports;
    std::vector<std::uint64_t> paths;  ///< Their rates.
    PortSettings path;                 ///< All else about them.
    /// What a trimmed packet keeps of its IP payload.
    std::size_t trim_size = net::kUdpHeaderSize + kTrimmedPayload;
    bool correct_udp = false;
    std::optional<std::uint8_t> spared_protocol;
    std::uint64_t seed = 1;
  };
  struct Departure {
    std::size_t port;
    EthernetFrame frame;
  };

  explicit Bridge(const Settings& settings);

  /// A time before the last that it was told counts as that.
  void receive(std::size_t port, EthernetFrame frame, Time arrival);
  void advance(Time now);
  /// Throws std::invalid_argument if it names no link.
  void apply(const Change& change, Time now);
  Time deadline() const noexcept { return fabric_.deadline(); }
  std::vector<Departure> take_departures() noexcept { return std::exchange(departures_, {}); }

  /// A heading, and a line for each path to each port.
  void print_counters(std::ostream& out) const;

 private:
  struct Passing;

  void depart(Passing& frame, Fabric::LinkId link);

  Settings settings_;
  Fabric fabric_{settings_.ports.size(), settings_.seed};
  Fabric::NodeId switch_ = fabric_.add_switch("switch", {0, settings_.ports.size()});
  HashMap<std::uint64_t, std::size_t> port_of_;
  std::vector<std::uint64_t> trimmed_openings_;  ///< For each link.
  std::vector<Departure> departures_;
  Time now_;
};

}  // namespace uet::sim
