#include "tss/crc_layer.hpp"

#include <boost/endian/arithmetic.hpp>

#include "tss/greeting.hpp"
#include "wire/crc.hpp"

namespace uet::tss {
namespace {

using CrcTrailer = std::array<std::byte, wire::kCrcSize>;
static_assert(Settings::kCrcOverhead == wire::kCrcSize);

/// `packet` includes the trailer's place. The datapath picks the source port, so it counts as zero.
CrcTrailer trailer_for(const net::Ip& from, const net::Address& to, Bytes packet) noexcept {
  const std::size_t ip_size = from.is_v4() ? 4 : from.bytes.size();
  std::array<std::uint8_t, 2 * sizeof from.bytes> addresses;
  std::ranges::copy(std::span{from.bytes}.last(ip_size), addresses.begin());
  std::ranges::copy(std::span{to.ip.bytes}.last(ip_size), addresses.begin() + static_cast<std::ptrdiff_t>(ip_size));
  const std::array<boost::endian::big_uint16_t, 4> udp_header{
      0, to.port, static_cast<std::uint16_t>(sizeof udp_header + packet.size()), 0};
  const std::uint32_t crc =
      wire::trailer_crc(std::as_bytes(std::span{addresses}.first(2 * ip_size)), std::as_bytes(std::span{udp_header}),
                        packet.first(packet.size() - wire::kCrcSize));
  return std::bit_cast<CrcTrailer>(boost::endian::native_to_big(crc));
}

Fault explain_wrong_crc(Bytes packet) noexcept {
  if (Greeting::parse(packet)) return Fault::kUnexpectedKey;
  // A probe or a NACK is this short only without a trailer.
  return port_in_opening(packet, 0) || packet.size() == wire::Control::kSize ? Fault::kMissingCrc : Fault::kBadCrc;
}

}  // namespace

bool has_right_crc(const net::Packet& packet, const net::Address& receiver) noexcept {
  return packet.bytes.size() > wire::kCrcSize &&
         std::ranges::equal(trailer_for(packet.source.ip, receiver, packet.bytes), packet.bytes.last(wire::kCrcSize));
}

void CrcLayer::send(const net::Burst& burst) noexcept {
  // The CRC is of a copy: memory that a peer reads may change at any time, and its packets would never pass.
  forward(burst, [&](std::span<const iovec> pieces, MutableBytes room) {
    gather(pieces, room.data());
    copy_bytes(trailer_for(around().local.ip, burst.destination, room), room.last(wire::kCrcSize).data());
  });
}

std::optional<net::Packet> CrcLayer::receive(const net::Packet& packet) {
  net::Packet checked = packet;
  if (packet.trim != net::Trim::kNone) {
    // It has lost its trailer, and keeps only what a NACK needs.
    checked.bytes = packet.bytes.first(std::min(packet.bytes.size(), wire::CcRequest::kSize));
  } else if (has_right_crc(packet, around().local)) {
    checked.bytes = packet.bytes.first(packet.bytes.size() - wire::kCrcSize);
  } else {
    around().complaints.add(explain_wrong_crc(packet.bytes), packet);
    return std::nullopt;
  }
  return checked;
}

}  // namespace uet::tss
