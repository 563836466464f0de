#pragma once

#include <boost/circular_buffer.hpp>
#include <vector>

#include "net/packet.hpp"

namespace uet::cc {

/// Picks the entropy value, and so the path, of each burst. Bytes that arrive in good time earn their path as many
/// again, so each path gets what it delivers. The rest, and a few to find better paths, take the values in turn.
class PathSelector {
 public:
  /// One that does not spray leaves its path only after a timeout.
  PathSelector(unsigned count, bool sprays, std::uint64_t random);

  net::Entropy pick(Time now) noexcept;
  /// The same for a packet that is alone on its way, and so gains nothing by spraying.
  net::Entropy pick_for_lone_packet(Time now) noexcept;
  void on_send(std::size_t size) noexcept;

  /// A packet that left `lateness` after this one had arrived before it.
  void on_arrival(net::Entropy entropy, std::size_t size, Duration lateness, Duration rtt, Time now) noexcept;
  /// A mark, or a trim that another path might have avoided.
  void on_congestion(net::Entropy entropy, Duration rtt, Time now) noexcept;
  void on_loss(net::Entropy entropy, Duration rtt, Time now) noexcept;
  /// Not even a probe got through.
  void on_timeout(net::Entropy entropy, Duration rtt, Time now) noexcept;

 private:
  struct Path {
    Time rests_until;
    int failures = 0;  ///< Since a packet last arrived.
  };
  struct Earned {
    net::Entropy entropy;
    std::uint32_t size;
  };

  Path& path(net::Entropy entropy) noexcept { return paths_[static_cast<std::size_t>(entropy)]; }
  net::Entropy next_in_turn(Time now) noexcept;
  void fail(net::Entropy entropy, int failures, Duration rtt, Time now) noexcept;

  std::vector<Path> paths_;
  boost::circular_buffer<Earned> earned_;
  std::size_t turn_;
  unsigned picks_ = 0;
  bool sprays_;
};

}  // namespace uet::cc
