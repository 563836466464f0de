#pragma once

#include <cstddef>
#include <cstdint>

namespace uet::pds {

/// What packets are cut from. The layer above derives from it.
struct Cargo {
  /// Its result is known, so its other packets need only arrive.
  bool answered = false;
};

/// The part of a cargo that one PSN carries. It is two words, so that it travels in registers.
class Load {
 public:
  Load() = default;
  /// `offset` is below 2^47, and `length` below 2^16.
  Load(Cargo& cargo, std::uint64_t offset, std::size_t length, bool last) noexcept
      : cargo_{&cargo}, place_{offset << 17U | length << 1U | static_cast<std::uint64_t>(last)} {}

  Cargo& cargo() const noexcept { return *cargo_; }
  std::uint64_t offset() const noexcept { return place_ >> 17U; }
  std::uint16_t length() const noexcept { return static_cast<std::uint16_t>(place_ >> 1U); }
  bool last() const noexcept { return (place_ & 1U) != 0; }
  /// The next part of the same length. It must not be the last.
  Load follower() const noexcept { return {*cargo_, offset() + length(), length(), false}; }

 private:
  Cargo* cargo_ = nullptr;
  std::uint64_t place_ = 0;
};

}  // namespace uet::pds
