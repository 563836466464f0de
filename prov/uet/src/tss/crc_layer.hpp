#pragma once

#include "tss/layer.hpp"
#include "tss/settings.hpp"
#include "wire/crc.hpp"

namespace uet::tss {

/// Remembers the CRC of the last packet's IP and UDP headers, which the packets of a burst share.
class CrcTrailers {
 public:
  using Trailer = std::array<std::byte, wire::kCrcSize>;

  /// For the packet that these pieces make, without its trailer.
  Trailer trailer_for(const net::Ip& from, const net::Address& to, std::span<const iovec> pieces) noexcept;
  Trailer trailer_for(const net::Ip& from, const net::Address& to, Bytes covered) noexcept;
  bool is_right(const net::Packet& packet, const net::Address& receiver) noexcept;

 private:
  net::Ip from_;
  net::Address to_;
  std::size_t size_ = 0;
  wire::Crc headers_;
};

/// Ends each packet with UET's CRC trailer.
class CrcLayer final : public Layer {
 public:
  explicit CrcLayer(const Surroundings& around) noexcept : Layer{around, Settings::kCrcOverhead} {}

  void send(const net::Burst& burst) noexcept override;
  void send_volley(std::span<const net::Burst> bursts) noexcept override;
  std::optional<net::Packet> receive(const net::Packet& packet) override;

 private:
  /// A burst whose pieces are those of another, and the trailers between them.
  struct Extended {
    static constexpr std::size_t kMostPieces = 4 * net::kMaxBurstPackets;

    boost::container::static_vector<CrcTrailers::Trailer, net::kMaxBurstPackets> trailers;
    boost::container::static_vector<iovec, kMostPieces> pieces;
  };

  static bool needs_no_copy(const net::Burst& burst) noexcept;
  net::Burst with_trailers(net::Burst burst, Extended& room) noexcept;

  CrcTrailers outgoing_;
  CrcTrailers incoming_;
};

inline bool has_right_crc(const net::Packet& packet, const net::Address& receiver) noexcept {
  return CrcTrailers{}.is_right(packet, receiver);
}

}  // namespace uet::tss
