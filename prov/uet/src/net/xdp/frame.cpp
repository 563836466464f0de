#include "net/xdp/frame.hpp"

#include <linux/if_ether.h>
#include <netinet/in.h>

#include <cstring>

#include "net/xdp/checksum.hpp"
#include "wire/header.hpp"

namespace uet::net::xdp {
namespace {

using wire::Field;

constexpr std::uint8_t kHopLimit = 64;
constexpr std::size_t kEtherTypeOffset = 12;

/// Without the two addresses, which follow.
struct Ipv4 {
  static constexpr std::size_t kSize = 12;
  static constexpr std::size_t kAddressSize = 4;
  static constexpr std::uint16_t kEtherType = ETH_P_IP;
  static constexpr std::uint8_t kPlainVersionAndLength = 0x45;
  static constexpr std::size_t kChecksumOffset = 10;
  static constexpr Field<0, 8, std::uint8_t> kVersionAndLength{};
  static constexpr Field<8, 8, std::uint8_t> kTrafficClass{};
  static constexpr Field<16, 16, std::uint16_t> kTotalLength{};
  static constexpr wire::Flag<49> kDontFragment{};
  static constexpr Field<64, 8, std::uint8_t> kTimeToLive{};
  static constexpr Field<72, 8, std::uint8_t> kProtocol{};
};

struct Ipv6 {
  static constexpr std::size_t kSize = 8;
  static constexpr std::size_t kAddressSize = 16;
  static constexpr std::uint16_t kEtherType = ETH_P_IPV6;
  static constexpr Field<0, 4, std::uint8_t> kVersion{};
  static constexpr Field<4, 8, std::uint8_t> kTrafficClass{};
  static constexpr Field<12, 20, std::uint32_t> kFlowLabel{};
  static constexpr Field<32, 16, std::uint16_t> kPayloadLength{};
  static constexpr Field<48, 8, std::uint8_t> kProtocol{};
  static constexpr Field<56, 8, std::uint8_t> kTimeToLive{};
};

struct Udp {
  static constexpr std::size_t kSize = 8;
  static constexpr std::size_t kChecksumOffset = 6;
  static constexpr Field<0, 16, std::uint16_t> kSourcePort{};
  static constexpr Field<16, 16, std::uint16_t> kDestinationPort{};
  static constexpr Field<32, 16, std::uint16_t> kLength{};
  static constexpr Field<48, 16, std::uint16_t> kChecksum{};
};

template <class Version>
constexpr std::size_t kIpHeaderSize = Version::kSize + 2 * Version::kAddressSize;

void store_word(std::byte& at, std::uint16_t word) noexcept {
  boost::endian::store_big_u16(reinterpret_cast<unsigned char*>(&at), word);
}

/// Copies the pieces to the parts, after `offset` bytes of the first.
void scatter(std::span<const iovec> pieces, std::span<const MutableBytes> parts, std::size_t offset) noexcept {
  auto part = parts.begin();
  MutableBytes room = part->subspan(offset);
  for (const iovec& piece : pieces) {
    for (Bytes rest{static_cast<const std::byte*>(piece.iov_base), piece.iov_len}; !rest.empty();) {
      if (room.empty()) room = *++part;
      const std::size_t size = std::min(rest.size(), room.size());
      std::memcpy(room.data(), rest.data(), size);
      rest = rest.subspan(size);
      room = room.subspan(size);
    }
  }
}

/// Both addresses stand just before the UDP header, so they are summed with it.
template <class Version>
Checksum start_udp_checksum(Bytes ip_packet, std::uint16_t udp_length) noexcept {
  return Checksum{}.add(IPPROTO_UDP).add(udp_length).add(ip_packet.subspan(Version::kSize));
}

template <class Version>
void write_ip_header(const Addressing& addressing, std::uint16_t udp_length, MutableBytes out) noexcept {
  constexpr std::size_t kSize = Version::kAddressSize;
  std::memcpy(&out[Version::kSize], std::span{addressing.source.ip.bytes}.last(kSize).data(), kSize);
  std::memcpy(&out[Version::kSize + kSize], std::span{addressing.destination.ip.bytes}.last(kSize).data(), kSize);
  wire::Builder<Version> header;
  header.set(Version::kTrafficClass, addressing.traffic_class)
      .set(Version::kTimeToLive, kHopLimit)
      .set(Version::kProtocol, IPPROTO_UDP);
  if constexpr (std::is_same_v<Version, Ipv4>) {
    header.set(Ipv4::kVersionAndLength, Ipv4::kPlainVersionAndLength)
        .set(Ipv4::kTotalLength, static_cast<std::uint16_t>(kIpHeaderSize<Ipv4> + udp_length))
        .set(Ipv4::kDontFragment, true)
        .write(out);
    store_word(out[Ipv4::kChecksumOffset], Checksum{}.add(out.first(kIpHeaderSize<Ipv4>)).value());
  } else {
    // Some routers hash the label in place of the ports.
    const auto label = static_cast<std::uint32_t>(hash_words(addressing.source.port, addressing.destination.port));
    header.set(Ipv6::kVersion, 6).set(Ipv6::kFlowLabel, label).set(Ipv6::kPayloadLength, udp_length).write(out);
  }
}

template <class Version>
void write_headers_of(const Addressing& addressing, std::span<const MutableBytes> parts) noexcept {
  const MutableBytes head = parts.front();
  std::memcpy(head.data(), addressing.hop.next.data(), ETH_ALEN);
  std::memcpy(&head[ETH_ALEN], addressing.hop.own.data(), ETH_ALEN);
  store_word(head[kEtherTypeOffset], Version::kEtherType);

  std::size_t size = 0;
  for (const Bytes part : parts) size += part.size();
  const auto length = static_cast<std::uint16_t>(size - kEthernetHeaderSize - kIpHeaderSize<Version>);
  const MutableBytes ip_packet = head.subspan(kEthernetHeaderSize);
  const MutableBytes udp = ip_packet.subspan(kIpHeaderSize<Version>);
  write_ip_header<Version>(addressing, length, ip_packet);
  wire::Builder<Udp>{}
      .set(Udp::kSourcePort, addressing.source.port)
      .set(Udp::kDestinationPort, addressing.destination.port)
      .set(Udp::kLength, length)
      .write(udp);

  Checksum checksum = start_udp_checksum<Version>(ip_packet, length);
  for (const Bytes part : parts.subspan(1)) checksum.add(part);
  const std::uint16_t value = checksum.value();
  store_word(udp[Udp::kChecksumOffset], value == 0 ? UINT16_MAX : value);  // Zero would mean that there is none.
}

template <class Version>
Ip read_ip(const std::byte& at) noexcept {
  Ip ip = Ip::v4({});
  std::memcpy(std::span{ip.bytes}.last(Version::kAddressSize).data(), &at, Version::kAddressSize);
  return ip;
}

/// The kernel drops what claims to come from this host or from a group, and so must we: our answer would go there.
bool is_another_host(const Ip& source, const Ip& own) noexcept {
  if (source == own || source.is_v4() != own.is_v4()) return false;
  if (!source.is_v4()) return source.words()[0] != 0 && source.bytes[0] != 0xff;
  const std::uint8_t network = source.bytes[12];
  return network != 0 && network != IN_LOOPBACKNET && (network & 0xf0U) != 0xe0 && network != 0xff;
}

template <class Version>
std::expected<Packet, Fault> parse_frame_of(Bytes frame, const Address& local, const TrafficClasses& classes) noexcept {
  constexpr std::size_t kHeaders = kIpHeaderSize<Version> + Udp::kSize;
  if (frame.size() < kEthernetHeaderSize + kHeaders) return std::unexpected{Fault::kNotForUs};
  const auto type = boost::endian::load_big_u16(reinterpret_cast<const unsigned char*>(&frame[kEtherTypeOffset]));
  const Bytes ip_packet = frame.subspan(kEthernetHeaderSize);
  const auto ip = *wire::View<Version>::parse(ip_packet);
  if (type != Version::kEtherType || ip[Version::kProtocol] != IPPROTO_UDP) return std::unexpected{Fault::kNotForUs};

  std::size_t ip_length = 0;
  if constexpr (std::is_same_v<Version, Ipv4>) {
    if (ip[Ipv4::kVersionAndLength] != Ipv4::kPlainVersionAndLength) return std::unexpected{Fault::kNotForUs};
    if (Checksum{}.add(ip_packet.first(kIpHeaderSize<Ipv4>)).value() != 0) return std::unexpected{Fault::kBadChecksum};
    ip_length = ip[Ipv4::kTotalLength];
  } else {
    ip_length = kIpHeaderSize<Ipv6> + ip[Ipv6::kPayloadLength];
  }
  const auto udp = *wire::View<Udp>::parse(ip_packet.subspan(kIpHeaderSize<Version>));
  const Address destination{read_ip<Version>(ip_packet[Version::kSize + Version::kAddressSize]),
                            udp[Udp::kDestinationPort]};
  const std::uint8_t traffic_class = ip[Version::kTrafficClass];
  Packet packet{.source = {read_ip<Version>(ip_packet[Version::kSize]), udp[Udp::kSourcePort]},
                .congestion_experienced = TrafficClasses::is_marked(traffic_class),
                .trim = classes.trim_of(traffic_class)};
  if (destination != local || !is_another_host(packet.source.ip, local.ip) || ip_length < kHeaders) {
    return std::unexpected{Fault::kNotForUs};
  }

  // A trimmed packet keeps the UDP length and checksum of the whole one.
  std::size_t end = std::min(ip_length, ip_packet.size());
  if (packet.trim == Trim::kNone) {
    const std::uint16_t length = udp[Udp::kLength];
    if (length < Udp::kSize || kIpHeaderSize<Version> + length > end) return std::unexpected{Fault::kNotForUs};
    end = kIpHeaderSize<Version> + length;
    if (udp[Udp::kChecksum] == 0 || start_udp_checksum<Version>(ip_packet.first(end), length).value() != 0) {
      return std::unexpected{Fault::kBadChecksum};
    }
  }
  packet.bytes = ip_packet.first(end).subspan(kHeaders);
  return packet;
}

}  // namespace

void write_frame(const Addressing& addressing, std::span<const iovec> payload,
                 std::span<const MutableBytes> parts) noexcept {
  scatter(payload, parts, headers_size(addressing.source.ip));
  addressing.source.ip.is_v4() ? write_headers_of<Ipv4>(addressing, parts) : write_headers_of<Ipv6>(addressing, parts);
}

std::expected<Packet, Fault> parse_frame(Bytes frame, const Address& local, const TrafficClasses& classes) noexcept {
  return local.ip.is_v4() ? parse_frame_of<Ipv4>(frame, local, classes) : parse_frame_of<Ipv6>(frame, local, classes);
}

}  // namespace uet::net::xdp
