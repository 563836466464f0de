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

CrcTrailers::Trailer CrcTrailers::trailer_for(const net::Ip& from, const net::Address& to,
                                              std::span<const iovec> pieces) noexcept {
  const std::size_t size = net::size_of(pieces) + wire::kCrcSize;
  if (size != size_ || from != from_ || to != to_) {
    from_ = from;
    to_ = to;
    size_ = size;
    headers_ = crc_of_headers(from, to, size_);
  }
  wire::Crc crc = headers_;
  for (const iovec& piece : pieces) crc = crc.with({static_cast<const std::byte*>(piece.iov_base), piece.iov_len});
  return std::bit_cast<Trailer>(boost::endian::native_to_big(crc.value()));
}

CrcTrailers::Trailer CrcTrailers::trailer_for(const net::Ip& from, const net::Address& to, Bytes covered) noexcept {
  const iovec whole = net::to_iovec(covered);
  return trailer_for(from, to, std::span{&whole, 1});
}

bool CrcTrailers::is_right(const net::Packet& packet, const net::Address& receiver) noexcept {
  return packet.bytes.size() > wire::kCrcSize &&
         std::ranges::equal(
             trailer_for(packet.source.ip, receiver, packet.bytes.first(packet.bytes.size() - wire::kCrcSize)),
             packet.bytes.last(wire::kCrcSize));
}

/// Small packets would be joined for the kernel anyway.
bool CrcLayer::needs_no_copy(const net::Burst& burst) noexcept {
  constexpr std::size_t kSmallPacket = 2 * kKiB;
  return burst.is_steady && burst.packet_size > kSmallPacket &&
         burst.pieces.size() + net::kMaxBurstPackets <= Extended::kMostPieces;
}

net::Burst CrcLayer::with_trailers(net::Burst burst, Extended& room) noexcept {
  net::for_each_packet(burst, [&](std::span<const iovec> pieces) {
    room.trailers.push_back(outgoing_.trailer_for(around().local.ip, burst.destination, pieces));
    room.pieces.insert(room.pieces.end(), pieces.begin(), pieces.end());
    room.pieces.push_back({room.trailers.back().data(), wire::kCrcSize});
  });
  burst.packet_size += wire::kCrcSize;
  burst.size += room.trailers.size() * wire::kCrcSize;
  burst.pieces = {room.pieces.data(), room.pieces.size()};
  return burst;
}

void CrcLayer::send_volley(std::span<const net::Burst> bursts) noexcept {
  if (!std::ranges::all_of(bursts, needs_no_copy)) return Layer::send_volley(bursts);
  std::array<Extended, net::kMaxVolleyBursts> rooms;
  boost::container::static_vector<net::Burst, net::kMaxVolleyBursts> extended;
  for (const net::Burst& burst : bursts) extended.push_back(with_trailers(burst, rooms[extended.size()]));
  around().network.send_volley({extended.data(), extended.size()});
}

void CrcLayer::send(const net::Burst& burst) noexcept {
  if (Extended room; needs_no_copy(burst)) return around().network.send(with_trailers(burst, room));
  // Otherwise the CRC is of a copy: memory that a peer reads may change at any time, and its packets would never pass.
  forward(burst, [&](std::span<const iovec> pieces, MutableBytes room) {
    gather(pieces, room.data());
    std::ranges::copy(
        outgoing_.trailer_for(around().local.ip, burst.destination, room.first(room.size() - wire::kCrcSize)),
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
