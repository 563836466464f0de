#pragma once

#include <cstdint>
#include <memory>

#include "net/address.hpp"

namespace uet::tss {

class KeySource;

/// How packets are protected. With neither keys nor the CRC they have only UDP's checksum.
struct Settings {
  static constexpr std::size_t kSealedOverhead = 32;
  static constexpr std::size_t kCrcOverhead = 4;
  /// Keeps a key within the limit that TLS 1.3 sets for AES-GCM, whose records are as long as our packets.
  static constexpr std::uint32_t kMostRekeyPackets = 1U << 24U;

  /// What each packet grows by.
  std::size_t overhead() const noexcept {
    if (keys) return kSealedOverhead;
    return crc ? kCrcOverhead : 0;
  }

  /// If set, packets are encrypted and authenticated, and their tags take the place of a CRC.
  std::shared_ptr<KeySource> keys;
  bool crc = false;
  /// Sent under one derived key.
  std::uint32_t rekey_packets = kMostRekeyPackets;
  /// The endpoint's own, since both protections cover addresses.
  net::Ip local_ip;
};

}  // namespace uet::tss
