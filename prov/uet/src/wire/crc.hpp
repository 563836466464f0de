#pragma once

#include <isa-l/crc.h>

#include <cstdint>

#include "util/bytes.hpp"

namespace uet::wire {

inline constexpr std::size_t kCrcSize = 4;

/// The value of the CRC trailer. It covers the IP source and destination as they lie in the IP header, the UDP header
/// with a zero checksum, and the packet.
class Crc {
 public:
  [[nodiscard]] Crc with(Bytes part) const noexcept {
    auto* const data = const_cast<unsigned char*>(reinterpret_cast<const unsigned char*>(part.data()));
    Crc longer;
    longer.state_ = crc32_iscsi(data, static_cast<int>(part.size()), state_);
    return longer;
  }
  std::uint32_t value() const noexcept { return ~state_; }

 private:
  std::uint32_t state_ = UINT32_MAX;
};

}  // namespace uet::wire
