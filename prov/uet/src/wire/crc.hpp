#pragma once

#include <boost/crc.hpp>
#include <cstdint>

#include "util/bytes.hpp"

namespace uet::wire {

/// The value of the CRC trailer. `addresses` are the IP source and destination as they lie in the IP header, and
/// `udp_header` has a zero checksum.
inline std::uint32_t trailer_crc(Bytes addresses, Bytes udp_header, Bytes packet) noexcept {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc32c;
  for (const Bytes part : {addresses, udp_header, packet}) crc32c.process_bytes(part.data(), part.size());
  return crc32c.checksum();
}

}  // namespace uet::wire
