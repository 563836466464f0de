#pragma once

#include <cstdint>

#include "util/bytes.hpp"

namespace uet::net::xdp {

/// The Internet checksum of RFC 1071.
class Checksum {
 public:
  /// Only the last run of bytes may have an odd size.
  Checksum& add(Bytes bytes) noexcept;
  Checksum& add(std::uint16_t word) noexcept;

  /// What belongs in a checksum field that was added as zero. It is 0 if the field was added and is right.
  std::uint16_t value() const noexcept;

 private:
  /// Of words in this machine's byte order, which the sum keeps.
  std::uint64_t sum_ = 0;
};

}  // namespace uet::net::xdp
