#pragma once

#include <utility>
#include <vector>

#include "net/packet.hpp"
#include "util/counters.hpp"

namespace uet::pds {

/// What has happened between an endpoint and one peer.
class Tally {
 public:
  using Counter = std::uint64_t CommonCounters::*;

  explicit Tally(Counters& endpoint) noexcept : endpoint_{endpoint} {}

  /// For the peer and for the endpoint.
  void count(Counter counter) noexcept {
    ++(peer_.*counter);
    ++(endpoint_.*counter);
  }
  /// The same, and for the path that the packet took.
  void count_loss(Counter cause, net::Entropy entropy) noexcept {
    count(cause);
    PathCounters& taken = path(entropy);
    ++taken.lost;
    if (cause == &Counters::lost_by_timeout) ++taken.lost_by_timeout;
    if (cause == &Counters::lost_by_trim) ++taken.lost_by_trim;
  }
  CommonCounters& peer() noexcept { return peer_; }
  const CommonCounters& peer() const noexcept { return peer_; }

  /// A peer that we only receive from needs none. Once open, they never move.
  void open_paths(unsigned count) { paths_.resize(count); }
  PathCounters& path(net::Entropy entropy) noexcept { return paths_[std::to_underlying(entropy)]; }
  void on_burst(const net::Burst& burst, std::size_t packets) noexcept {
    path(burst.entropy).tx_packets += packets;
    path(burst.entropy).tx_bytes += burst.size;
  }
  std::span<const PathCounters> paths() const noexcept { return paths_; }

 private:
  Counters& endpoint_;
  std::vector<PathCounters> paths_;
  CommonCounters peer_;
};

}  // namespace uet::pds
