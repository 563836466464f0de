#pragma once

#include <algorithm>
#include <vector>

#include "net/packet.hpp"

namespace uet::cc {

/// Takes the entropy values in turn, and lets those that met trouble sit out some rounds.
class PathSelector {
 public:
  /// The rounds to sit out.
  enum class Trouble : std::uint8_t { kMarked = 1, kLoss = 4, kTimeout = 15 };

  /// One that does not spray leaves its path only after a timeout.
  PathSelector(unsigned count, bool sprays, std::uint64_t random)
      : penalties_(count), current_{random % count}, sprays_{sprays} {}

  /// The path for the next burst. It changes once it has carried `share` bytes, or met trouble.
  net::Entropy pick(std::size_t share) noexcept {
    if ((sprays_ && carried_ >= share) || penalties_[current_] > 0) {
      carried_ = 0;
      for (std::size_t tried = 0; tried < penalties_.size(); ++tried) {
        current_ = (current_ + 1) % penalties_.size();
        if (penalties_[current_] == 0) break;
        --penalties_[current_];
      }
    }
    return static_cast<net::Entropy>(current_);
  }

  /// The same for a packet that is alone on its way, and so gains nothing by spraying.
  net::Entropy pick_for_lone_packet(std::size_t share) noexcept {
    constexpr net::Entropy kChoice = net::Entropy::kQuickest;
    return sprays_ && penalties_[static_cast<std::size_t>(kChoice)] == 0 ? kChoice : pick(share);
  }

  void on_send(std::size_t size) noexcept { carried_ += size; }

  void on_trouble(net::Entropy entropy, Trouble trouble) noexcept {
    if (!sprays_ && trouble != Trouble::kTimeout) return;
    std::uint8_t& penalty = penalties_[static_cast<std::size_t>(entropy)];
    penalty = std::max(penalty, static_cast<std::uint8_t>(trouble));
  }

 private:
  std::vector<std::uint8_t> penalties_;
  std::size_t current_;
  bool sprays_;
  std::size_t carried_ = 0;
};

}  // namespace uet::cc
