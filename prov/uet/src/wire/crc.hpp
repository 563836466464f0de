#pragma once

#include <isa-l/crc.h>

#include <cstdint>

#include "util/bytes.hpp"

namespace uet::wire {

inline constexpr std::size_t kCrcSize = 4;

/// The value of the CRC trailer. `addresses` are the IP source and destination as they lie in the IP header, and
/// `udp_header` has a zero checksum.
inline std::uint32_t trailer_crc(Bytes addresses, Bytes udp_header, Bytes packet) noexcept {
  std::uint32_t crc32c = UINT32_MAX;
  for (const Bytes part : {addresses, udp_header, packet}) {
    auto* const data = const_cast<unsigned char*>(reinterpret_cast<const unsigned char*>(part.data()));
    crc32c = crc32_iscsi(data, static_cast<int>(part.size()), crc32c);
  }
  return ~crc32c;
}

}  // namespace uet::wire
