#pragma once

#include <vector>

#include "net/packet.hpp"
#include "util/counters.hpp"

namespace uet::core {

struct PathReport {
  net::Entropy entropy{};
  PathCounters counters;
  /// Only the datapath knows it.
  std::uint16_t source_port = 0;
};

struct PeerReport {
  net::Address address;
  PeerCounters counters;
  /// Those that have carried a request.
  std::vector<PathReport> paths;
};

/// One endpoint's statistics at one moment.
struct Inspection {
  Counters counters;
  std::vector<PeerReport> peers;
};

/// How many peers an inspection lists, and how many of them with their paths. It holds up the endpoint while it copies.
/// Those that have stalled longest come first, and then those that have lost most.
struct InspectionLimits {
  std::size_t peers = 0;
  std::size_t peers_with_paths = 0;
};

}  // namespace uet::core
