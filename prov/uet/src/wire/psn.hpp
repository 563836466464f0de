#pragma once

#include <compare>
#include <cstdint>

namespace uet::wire {

/// A packet sequence number. It wraps, so only numbers less than 2^31 apart compare meaningfully.
class Psn {
 public:
  constexpr Psn() noexcept = default;
  explicit constexpr Psn(std::uint64_t low_bits) noexcept : value_{static_cast<std::uint32_t>(low_bits)} {}
  explicit constexpr operator std::uint64_t() const noexcept { return value_; }
  constexpr std::uint32_t value() const noexcept { return value_; }

  friend constexpr Psn operator+(Psn psn, std::int64_t steps) noexcept {
    return Psn{psn.value_ + static_cast<std::uint64_t>(steps)};
  }
  friend constexpr Psn operator-(Psn psn, std::int64_t steps) noexcept { return psn + -steps; }
  friend constexpr std::int32_t operator-(Psn a, Psn b) noexcept {
    return static_cast<std::int32_t>(a.value_ - b.value_);
  }
  constexpr Psn& operator++() noexcept { return *this = *this + 1; }
  /// Whether it is one of `first` to `last`. Unlike two comparisons, this is right for any number from the wire.
  constexpr bool within(Psn first, Psn last) const noexcept {
    return value_ - first.value_ <= last.value_ - first.value_;
  }
  friend constexpr bool operator==(Psn, Psn) = default;
  friend constexpr std::strong_ordering operator<=>(Psn a, Psn b) noexcept { return (a - b) <=> 0; }

 private:
  std::uint32_t value_ = 0;
};

}  // namespace uet::wire
