#pragma once

#include <cstdint>

namespace uet::pds {

/// What packets are cut from. The layer above derives from it.
struct Cargo {
  /// Its result is known, so its other packets need only arrive.
  bool answered = false;
};

/// The part of a cargo that one PSN carries.
struct Load {
  Cargo* cargo = nullptr;
  std::uint64_t offset = 0;
  std::uint16_t length = 0;
  bool last = false;
};

}  // namespace uet::pds
