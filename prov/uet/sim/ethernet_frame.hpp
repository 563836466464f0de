#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "net/address.hpp"
#include "util/bytes.hpp"

namespace uet::sim {

/// A transport checksum that the sender has left to the hardware: it covers the frame from `start` on.
struct PendingChecksum {
  std::uint16_t start = 0;
  std::uint16_t offset = 0;  ///< Of its field, from there.
};

/// A real packet, and the few things that a switch reads and writes in it.
class EthernetFrame {
 public:
  static constexpr std::size_t kHeaderSize = 14;

  /// `bytes` hold at least the Ethernet header.
  explicit EthernetFrame(Bytes bytes, std::optional<PendingChecksum> pending = {});

  Bytes bytes() const noexcept { return bytes_; }
  const std::optional<PendingChecksum>& pending_checksum() const noexcept { return pending_; }
  std::uint64_t destination() const noexcept;
  std::uint64_t source() const noexcept;

  /// Whether it is IPv4 or IPv6, and not neighbour discovery. What follows applies only then.
  bool is_traffic() const noexcept;
  std::uint8_t protocol() const noexcept { return protocol_; }
  std::size_t flow_hash() const noexcept;
  std::uint8_t traffic_class() const noexcept;
  void set_traffic_class(std::uint8_t value) noexcept;

  /// Whether it is a whole UDP datagram. What follows applies only then.
  bool is_udp() const noexcept;
  Bytes udp_payload() const noexcept { return bytes().subspan(transport_ + net::kUdpHeaderSize); }
  /// Cuts the frame to `size` and rewrites the IP header. Like a real switch, it leaves the UDP header as it was.
  void trim(std::size_t size);
  /// Makes the UDP length and checksum agree with what is left.
  void correct_udp() noexcept;

 private:
  void parse_ip() noexcept;
  bool is_v4() const noexcept;
  Bytes addresses() const noexcept;
  std::uint16_t word(std::size_t offset) const noexcept;
  void set_word(std::size_t offset, std::size_t value) noexcept;
  void finish_checksum() noexcept;
  void seal_ip_header() noexcept;

  std::vector<std::byte> bytes_;
  std::optional<PendingChecksum> pending_;
  std::size_t transport_ = 0;  ///< Where the IP payload starts; zero if there is no sound IP header.
  std::uint8_t protocol_ = 0;
  bool has_ports_ = false;
};

}  // namespace uet::sim
