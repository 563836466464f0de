#pragma once

#include <bitset>
#include <memory>

#include "wire/pds.hpp"

namespace uet::pds {

/// The PSNs that have arrived: all up to a point, and some within kRange after it.
class PsnSet {
 public:
  static constexpr int kRange = 255 * wire::SelectiveAck::kRangeUnit;

  explicit PsnSet(wire::Psn first) noexcept : contiguous_{first - 1} {}

  /// Every PSN up to and including this one is in the set.
  wire::Psn contiguous() const noexcept { return contiguous_; }
  std::size_t out_of_order() const noexcept { return out_of_order_; }

  bool contains(wire::Psn psn) const noexcept {
    return psn <= contiguous_ || (out_of_order_ > 0 && psn - contiguous_ <= kRange && (*early_)[index(psn)]);
  }

  /// Bit i says whether `base` + i is in the set.
  std::uint64_t bitmap(wire::Psn base) const noexcept {
    constexpr int kBits = wire::SelectiveAck::kBitmapBits;
    const int leading = std::max(0, contiguous_ - base + 1);
    if (leading >= kBits) return ~std::uint64_t{0};
    std::uint64_t bits = (std::uint64_t{1} << leading) - 1;
    for (int i = leading; out_of_order_ > 0 && i < kBits; ++i) {
      if (contains(base + i)) bits |= std::uint64_t{1} << i;
    }
    return bits;
  }

  /// `psn` is new and in range.
  void insert(wire::Psn psn) {
    if (psn != contiguous_ + 1) {
      if (!early_) early_ = std::make_unique<Ring>();
      (*early_)[index(psn)] = true;
      ++out_of_order_;
      return;
    }
    for (++contiguous_; contains(contiguous_ + 1); --out_of_order_) (*early_)[index(++contiguous_)] = false;
  }

 private:
  static constexpr std::size_t kRingSize = std::bit_ceil<std::size_t>(kRange);
  using Ring = std::bitset<kRingSize>;
  static std::size_t index(wire::Psn psn) noexcept { return psn.value() % kRingSize; }

  wire::Psn contiguous_;
  std::size_t out_of_order_ = 0;
  std::unique_ptr<Ring> early_;  ///< Only a PDC that meets reordering pays for it.
};

}  // namespace uet::pds
