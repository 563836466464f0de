#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace uet::tss {

/// Lets each counter through once. Spraying reorders packets, so the window is wide.
class ReplayWindow {
 public:
  /// A packet that has been overtaken by more is refused, and so counts as lost.
  static constexpr std::uint64_t kSize = 16'320;

  bool is_new(std::uint64_t counter) const noexcept {
    if (counter >= end_) return true;
    return end_ - counter <= kSize && (seen_[counter / kBits % kWords] >> counter % kBits & 1U) == 0;
  }

  /// For a new counter, once its packet has authenticated.
  void add(std::uint64_t counter) {
    seen_.resize(kWords);
    const std::uint64_t word = counter / kBits;
    const std::uint64_t first_unused = (end_ + kBits - 1) / kBits;
    for (std::uint64_t each = first_unused; each <= word && each < first_unused + kWords; ++each) {
      seen_[each % kWords] = 0;
    }
    seen_[word % kWords] |= std::uint64_t{1} << counter % kBits;
    end_ = std::max(end_, counter + 1);
  }

  bool empty() const noexcept { return end_ == 0; }

 private:
  static constexpr std::uint64_t kBits = 64;
  /// The window seldom starts where a word does.
  static constexpr std::uint64_t kWords = kSize / kBits + 1;

  std::uint64_t end_ = 0;
  std::vector<std::uint64_t> seen_;  ///< A ring, which a session that never carries a packet does without.
};

}  // namespace uet::tss
