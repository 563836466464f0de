#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace uet::ses {

/// A floating-point format of 8 or 16 bits. One that is not `kInfinite` has no infinity, and a single NaN pattern.
template <class Bits, int kMantissaBits, bool kInfinite = true>
class SmallFloat {
 public:
  SmallFloat() = default;
  /// Rounds to the nearest, and ties to even.
  explicit SmallFloat(double value) noexcept
      : bits_{static_cast<Bits>((std::signbit(value) ? kSign : 0) | encode(std::fabs(value)))} {}

  explicit operator double() const noexcept {
    return std::copysign(decode(bits_ & kNan), (bits_ & kSign) != 0 ? -1 : 1);
  }

 private:
  static constexpr int kSign = 1 << (std::numeric_limits<Bits>::digits - 1);
  static constexpr int kNan = kSign - 1;
  static constexpr int kOne = 1 << kMantissaBits;
  static constexpr int kOverflow = kInfinite ? kSign - kOne : kNan;
  static constexpr int kLeastExponent = 2 - kSign / kOne / 2;

  static int encode(double magnitude) noexcept {
    if (!std::isfinite(magnitude)) return std::isnan(magnitude) ? kNan : kOverflow;
    const int exponent = magnitude == 0 ? kLeastExponent : std::max(std::ilogb(magnitude), kLeastExponent);
    // The hidden bit, and a carry out of the mantissa, both add to the exponent field.
    const auto steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, kMantissaBits - exponent)));
    return std::min((exponent - kLeastExponent) * kOne + steps, kOverflow);
  }

  static double decode(int bits) noexcept {
    using Limits = std::numeric_limits<double>;
    if (bits >= kOverflow) return kInfinite && bits == kOverflow ? Limits::infinity() : Limits::quiet_NaN();
    const int doublings = std::max(bits / kOne - 1, 0);
    return std::ldexp(bits - doublings * kOne, kLeastExponent + doublings - kMantissaBits);
  }

  Bits bits_;
};

}  // namespace uet::ses
