#pragma once

#include "net/udp/socket_options.hpp"

namespace uet::doctor {

/// One that does not block, and never fragments. Throws std::system_error.
inline FileDescriptor open_udp_socket(const net::Address& local) {
  static_assert(IP_PMTUDISC_PROBE == IPV6_PMTUDISC_PROBE);
  const net::Family& family = net::family_of(local.ip);
  FileDescriptor socket{check_errno(::socket(family.domain, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket")};
  net::set_option(socket, SOL_SOCKET, SO_RCVBUF, net::kReceiveBuffer);
  net::set_option(socket, family.level, family.mtu_discovery, IP_PMTUDISC_PROBE);
  net::set_option(socket, family.level, family.receive_traffic_class, 1);
  if (!local.ip.is_v4()) net::set_option(socket, IPPROTO_IPV6, IPV6_DONTFRAG, 1);
  const net::SocketAddress address{local};
  check_errno(::bind(socket.get(), address.get(), address.size()), "bind");
  return socket;
}

/// Sends with one control message. Returns 0 or the errno.
inline int send_with(const FileDescriptor& socket, const net::Address& to, MutableBytes payload, int level, int type,
                     auto value) noexcept {
  net::SocketAddress destination{to};
  iovec piece{payload.data(), payload.size()};
  msghdr message{.msg_name = destination.get(), .msg_namelen = destination.size(), .msg_iov = &piece, .msg_iovlen = 1};
  net::ControlMessages control{};
  control.add_to(message, level, type, value);
  return ::sendmsg(socket.get(), &message, 0) < 0 ? errno : 0;
}

}  // namespace uet::doctor
