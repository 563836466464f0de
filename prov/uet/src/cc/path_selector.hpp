#pragma once

#include <boost/circular_buffer.hpp>
#include <utility>
#include <vector>

#include "net/packet.hpp"

namespace uet::cc {

/// Picks the entropy value, and so the path, of each burst. A burst that arrives in good time earns its path the next,
/// so each path gets what it delivers. The rest, and a few to find better paths, take the values in turn.
class PathSelector {
 public:
  /// One that does not spray leaves its path only after a timeout.
  PathSelector(unsigned count, bool sprays, std::uint64_t random);

  net::Entropy pick(Time now) noexcept;
  /// For a packet that is alone on its way, and so gains nothing by spraying.
  bool prefers_quickest(Time now) const noexcept {
    return sprays_ && now >= paths_[std::to_underlying(net::Entropy::kQuickest)].rests_until;
  }

  /// For a packet that was sent only once, since a needless resend would make all before it seem late.
  /// `leads` if it was the first of a burst whose path we picked.
  void on_arrival(net::Entropy entropy, bool leads, Time sent, Duration rtt, Time now) noexcept;
  /// How much later than `sent` a packet left that has arrived already.
  Duration lateness(Time sent) const noexcept { return newest_sent_ - sent; }
  /// That was all the arrivals that one ACK told of. They may have come in any order.
  void on_ack_end() noexcept { newest_sent_ = newest_in_ack_; }
  /// When the latest packet left that is known to have come through this path.
  Time newest_through(net::Entropy entropy) const noexcept { return paths_[std::to_underlying(entropy)].newest_sent; }
  /// Whether it has timed out twice, or lost four bursts, since a packet last came through it.
  bool is_failing(net::Entropy entropy) const noexcept { return paths_[std::to_underlying(entropy)].failures >= 4; }
  /// A mark, or a trim that another path might have avoided.
  void on_congestion(net::Entropy entropy, Duration rtt, Time now) noexcept;
  void on_loss(net::Entropy entropy, Duration rtt, Time now) noexcept;
  /// Not even a probe got through.
  void on_timeout(net::Entropy entropy, Duration rtt, Time now) noexcept;

 private:
  struct Path {
    Time rests_until;
    Time newest_sent;
    int failures = 0;  ///< Since a packet last arrived.
  };

  Path& path(net::Entropy entropy) noexcept { return paths_[std::to_underlying(entropy)]; }
  net::Entropy next_in_turn(Time now) noexcept;
  void fail(net::Entropy entropy, int failures, Duration rtt, Time now) noexcept;

  std::vector<Path> paths_;
  boost::circular_buffer<net::Entropy> earned_;
  Time newest_sent_;
  Time newest_in_ack_;
  std::size_t turn_;
  std::uint32_t trial_phase_ = 0;
  unsigned early_arrivals_ = 0;
  bool sprays_;
};

}  // namespace uet::cc
