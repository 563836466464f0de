#include "net/udp/trim_tap.hpp"

#include <linux/filter.h>

#include <boost/endian/conversion.hpp>

#include "net/socket_address.hpp"
#include "net/udp/socket_options.hpp"

namespace uet::net {
namespace {

/// A raw socket gets a copy of every UDP packet, so the kernel must pick ours. It shows the filter an IPv4 packet from
/// its IP header, and an IPv6 one from its UDP header.
void attach_filter(const FileDescriptor& socket, const Address& local, const TrafficClasses& classes) {
  const bool v4 = local.ip.is_v4();
  std::array code = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_H | BPF_ABS, static_cast<std::uint32_t>(SKF_NET_OFF)),
      BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, v4 ? 2U : 6U),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0x3f),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, classes.trimmed, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, classes.trimmed_last_hop, 0, 4),
      BPF_STMT(v4 ? BPF_LDX | BPF_B | BPF_MSH : BPF_LDX | BPF_IMM, 0),
      BPF_STMT(BPF_LD | BPF_H | BPF_IND, 2),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, local.port, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, UINT16_MAX),
      BPF_STMT(BPF_RET | BPF_K, 0),
  });
  const sock_fprog program{.len = code.size(), .filter = code.data()};
  check_errno(setsockopt(socket.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program), "SO_ATTACH_FILTER");
}

}  // namespace

TrimTap::TrimTap(const Address& local, const TrafficClasses& classes)
    : classes_{classes},
      socket_{check_errno(socket(family_of(local.ip).domain, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, IPPROTO_UDP),
                          "raw socket")} {
  attach_filter(socket_, local, classes);
  set_option(socket_, SOL_SOCKET, SO_RCVBUF, kReceiveBuffer);
  set_option(socket_, family_of(local.ip).level, family_of(local.ip).receive_traffic_class, 1);
  const SocketAddress address{{local.ip}};
  check_errno(bind(socket_.get(), address.get(), address.size()), "bind");
  // These came before the filter.
  while (recv(socket_.get(), buffer_.data(), buffer_.size(), 0) >= 0) continue;
}

std::optional<Packet> TrimTap::receive() noexcept {
  const std::optional<Datagram> datagram = receive_datagram(socket_, buffer_);
  if (!datagram) return std::nullopt;
  const std::size_t ip_header_size = datagram->source.ip.is_v4() ? 4 * (std::to_integer<unsigned>(buffer_[0]) % 16) : 0;
  const auto port = boost::endian::load_big_u16(reinterpret_cast<const unsigned char*>(&buffer_[ip_header_size]));
  return Packet{.source = {datagram->source.ip, port},
                .bytes = datagram->bytes.subspan(std::min(datagram->bytes.size(), ip_header_size + kUdpHeaderSize)),
                .congestion_experienced = TrafficClasses::is_marked(datagram->traffic_class),
                .trim = classes_.trim_of(datagram->traffic_class)};
}

}  // namespace uet::net
