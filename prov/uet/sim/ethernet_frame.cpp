#include "sim/ethernet_frame.hpp"

#include <net/ethernet.h>
#include <netinet/icmp6.h>

#include <boost/endian/conversion.hpp>

#include "net/xdp/checksum.hpp"
#include "util/hash.hpp"

namespace uet::sim {
namespace {

using net::xdp::Checksum;

constexpr std::size_t kEtherType = 12;
constexpr std::size_t kIp = EthernetFrame::kHeaderSize;

struct V4 {
  static constexpr std::size_t kSize = 20;
  static constexpr std::size_t kLength = kIp + 2;
  static constexpr std::size_t kFragment = kIp + 6;
  static constexpr std::size_t kProtocol = kIp + 9;
  static constexpr std::size_t kChecksum = kIp + 10;
  static constexpr std::size_t kAddresses = kIp + 12;
  static constexpr unsigned kMoreOrOffset = 0x3fff;
};
struct V6 {
  static constexpr std::size_t kSize = 40;
  static constexpr std::size_t kLength = kIp + 4;
  static constexpr std::size_t kProtocol = kIp + 6;
  static constexpr std::size_t kAddresses = kIp + 8;
  static constexpr unsigned kTrafficClassShift = 4;
};
constexpr std::size_t kUdpLength = 4;
constexpr std::size_t kUdpChecksum = 6;

const unsigned char* octets(Bytes bytes, std::size_t offset) noexcept {
  return reinterpret_cast<const unsigned char*>(&bytes[offset]);
}

/// To UDP, zero means that there is no checksum.
std::uint16_t never_zero(std::uint16_t checksum) noexcept { return checksum == 0 ? UINT16_MAX : checksum; }

}  // namespace

EthernetFrame::EthernetFrame(Bytes bytes, std::optional<PendingChecksum> pending)
    : bytes_{bytes.begin(), bytes.end()}, pending_{pending} {
  if (pending && pending->start + pending->offset + sizeof(std::uint16_t) > bytes.size()) pending_.reset();
  parse_ip();
}

void EthernetFrame::parse_ip() noexcept {
  bool fragment = false;
  if (is_v4() && bytes_.size() >= kIp + V4::kSize) {
    const std::size_t header_size = 4 * (*octets(bytes_, kIp) % 16UL);
    if (header_size < V4::kSize || kIp + header_size > bytes_.size()) return;
    transport_ = kIp + header_size;
    protocol_ = *octets(bytes_, V4::kProtocol);
    fragment = (word(V4::kFragment) & V4::kMoreOrOffset) != 0;
  } else if (word(kEtherType) == ETHERTYPE_IPV6 && bytes_.size() >= kIp + V6::kSize) {
    transport_ = kIp + V6::kSize;
    protocol_ = *octets(bytes_, V6::kProtocol);
  }
  has_ports_ = (protocol_ == IPPROTO_UDP || protocol_ == IPPROTO_TCP) && !fragment &&
               bytes_.size() >= transport_ + net::kUdpHeaderSize;
}

std::uint64_t EthernetFrame::destination() const noexcept { return boost::endian::load_big_u48(octets(bytes_, 0)); }

std::uint64_t EthernetFrame::source() const noexcept { return boost::endian::load_big_u48(octets(bytes_, ETH_ALEN)); }

bool EthernetFrame::is_traffic() const noexcept {
  if (protocol_ != IPPROTO_ICMPV6 || transport_ >= bytes_.size()) return transport_ != 0;
  const unsigned type = *octets(bytes_, transport_);
  return type != ND_NEIGHBOR_SOLICIT && type != ND_NEIGHBOR_ADVERT;
}

std::size_t EthernetFrame::flow_hash() const noexcept {
  std::size_t hash = has_ports_ ? hash_words(protocol_, word(transport_), word(transport_ + 2)) : protocol_;
  for (std::size_t at = 0; at < addresses().size(); at += 8) {
    hash = hash_words(hash, boost::endian::load_big_u64(octets(addresses(), at)));
  }
  return hash;
}

std::uint8_t EthernetFrame::traffic_class() const noexcept {
  return static_cast<std::uint8_t>(word(kIp) >> (is_v4() ? 0 : V6::kTrafficClassShift));
}

void EthernetFrame::set_traffic_class(std::uint8_t value) noexcept {
  const unsigned changed = value ^ traffic_class();
  if (changed == 0) return;
  set_word(kIp, word(kIp) ^ changed << (is_v4() ? 0 : V6::kTrafficClassShift));
  seal_ip_header();
}

bool EthernetFrame::is_udp() const noexcept { return has_ports_ && protocol_ == IPPROTO_UDP; }

void EthernetFrame::trim(std::size_t size) {
  finish_checksum();
  if (size >= bytes_.size()) return;
  bytes_.resize(size);
  is_v4() ? set_word(V4::kLength, size - kIp) : set_word(V6::kLength, size - transport_);
  seal_ip_header();
}

void EthernetFrame::correct_udp() noexcept {
  const Bytes datagram = bytes().subspan(transport_);
  set_word(transport_ + kUdpLength, datagram.size());
  if (word(transport_ + kUdpChecksum) == 0) return;
  set_word(transport_ + kUdpChecksum, 0);
  Checksum sum;
  sum.add(addresses()).add(IPPROTO_UDP).add(word(transport_ + kUdpLength)).add(datagram);
  set_word(transport_ + kUdpChecksum, never_zero(sum.value()));
}

bool EthernetFrame::is_v4() const noexcept { return word(kEtherType) == ETHERTYPE_IP; }

Bytes EthernetFrame::addresses() const noexcept {
  return is_v4() ? bytes().subspan(V4::kAddresses, 2 * sizeof(in_addr))
                 : bytes().subspan(V6::kAddresses, 2 * sizeof(in6_addr));
}

std::uint16_t EthernetFrame::word(std::size_t offset) const noexcept {
  return boost::endian::load_big_u16(octets(bytes_, offset));
}

void EthernetFrame::set_word(std::size_t offset, std::size_t value) noexcept {
  boost::endian::store_big_u16(reinterpret_cast<unsigned char*>(&bytes_[offset]), static_cast<std::uint16_t>(value));
}

/// On a real wire it would have been filled in before the packet reached a switch.
void EthernetFrame::finish_checksum() noexcept {
  if (!pending_) return;
  set_word(pending_->start + pending_->offset, never_zero(Checksum{}.add(bytes().subspan(pending_->start)).value()));
  pending_.reset();
}

void EthernetFrame::seal_ip_header() noexcept {
  if (!is_v4()) return;
  set_word(V4::kChecksum, 0);
  set_word(V4::kChecksum, Checksum{}.add(bytes().subspan(kIp, transport_ - kIp)).value());
}

}  // namespace uet::sim
