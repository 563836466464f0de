#include "tss/crc_layer.hpp"

#include <boost/endian/arithmetic.hpp>

#include "tss/greeting.hpp"

namespace uet::tss {
namespace {

static_assert(Settings::kCrcOverhead == wire::kCrcSize);

/// The datapath picks the source port, so it counts as zero.
wire::Crc crc_of_headers(const net::Ip& from, const net::Address& to, std::size_t packet_size) noexcept {
  const std::size_t ip_size = from.is_v4() ? 4 : from.bytes.size();
  const std::array<boost::endian::big_uint16_t, 4> udp_header{
      0, to.port, static_cast<std::uint16_t>(sizeof udp_header + packet_size), 0};
  return wire::Crc{}
      .with(std::as_bytes(std::span{from.bytes}.last(ip_size)))
      .with(std::as_bytes(std::span{to.ip.bytes}.last(ip_size)))
      .with(std::as_bytes(std::span{udp_header}));
}

Fault explain_wrong_crc(Bytes packet) noexcept {
  if (Greeting::parse(packet)) return Fault::kUnexpectedKey;
  // A probe or a NACK is this short only without a trailer.
  return port_in_opening(packet, 0) || packet.size() == wire::Control::kSize ? Fault::kMissingCrc : Fault::kBadCrc;
}

}  // namespace

CrcTrailers::Trailer CrcTrailers::trailer_for(const net::Ip& from, const net::Address& to, Bytes packet) noexcept {
  if (packet.size() != size_ || from != from_ || to != to_) {
    from_ = from;
    to_ = to;
    size_ = packet.size();
    headers_ = crc_of_headers(from, to, size_);
  }
  const std::uint32_t crc = headers_.with(packet.first(size_ - wire::kCrcSize)).value();
  return std::bit_cast<Trailer>(boost::endian::native_to_big(crc));
}

bool CrcTrailers::is_right(const net::Packet& packet, const net::Address& receiver) noexcept {
  return packet.bytes.size() > wire::kCrcSize &&
         std::ranges::equal(trailer_for(packet.source.ip, receiver, packet.bytes), packet.bytes.last(wire::kCrcSize));
}

void CrcLayer::send(const net::Burst& burst) noexcept {
  // The CRC is of a copy: memory that a peer reads may change at any time, and its packets would never pass.
  forward(burst, [&](std::span<const iovec> pieces, MutableBytes room) {
    gather(pieces, room.data());
    std::ranges::copy(outgoing_.trailer_for(around().local.ip, burst.destination, room),
                      room.last(wire::kCrcSize).data());
  });
}

std::optional<net::Packet> CrcLayer::receive(const net::Packet& packet) {
  net::Packet checked = packet;
  if (packet.trim != net::Trim::kNone) {
    // It has lost its trailer, and keeps only what a NACK needs.
    checked.bytes = packet.bytes.first(std::min(packet.bytes.size(), wire::CcRequest::kSize));
  } else if (incoming_.is_right(packet, around().local)) {
    checked.bytes = packet.bytes.first(packet.bytes.size() - wire::kCrcSize);
  } else {
    around().complaints.add(explain_wrong_crc(packet.bytes), packet);
    return std::nullopt;
  }
  return checked;
}

}  // namespace uet::tss
