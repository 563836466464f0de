// The socket calls that UDP and raw sockets share, for both IP versions.
#pragma once

#include <linux/sockios.h>
#include <netinet/udp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <cstring>

#include "net/socket_address.hpp"
#include "net/traffic_classes.hpp"
#include "util/bytes.hpp"
#include "util/file_descriptor.hpp"
#include "util/time.hpp"

namespace uet::net {

/// The kernel caps these at rmem_max and wmem_max.
inline constexpr int kReceiveBuffer = 16 * kMiB;
inline constexpr int kSendBuffer = 4 * kMiB;

/// The socket options whose names differ between the two families.
struct Family {
  int domain;
  int level;
  int traffic_class;
  int receive_traffic_class;
  int mtu_discovery;
  int mtu;
  int receive_errors;
  std::size_t header_size;
};
inline constexpr Family kIpv4{AF_INET,         IPPROTO_IP, IP_TOS,     IP_RECVTOS,
                              IP_MTU_DISCOVER, IP_MTU,     IP_RECVERR, kIpv4AndUdpSize};
inline constexpr Family kIpv6{AF_INET6,          IPPROTO_IPV6, IPV6_TCLASS,  IPV6_RECVTCLASS,
                              IPV6_MTU_DISCOVER, IPV6_MTU,     IPV6_RECVERR, kIpv6AndUdpSize};
static_assert(IP_PMTUDISC_WANT == IPV6_PMTUDISC_WANT);

inline const Family& family_of(const Ip& ip) noexcept { return ip.is_v4() ? kIpv4 : kIpv6; }

inline void set_option(const FileDescriptor& socket, int level, int name, int value) {
  check_errno(setsockopt(socket.get(), level, name, &value, sizeof value), "setsockopt");
}

template <class T = int>
std::optional<T> get_option(const FileDescriptor& socket, int level, int name) noexcept {
  T value{};
  socklen_t size = sizeof value;
  return getsockopt(socket.get(), level, name, &value, &size) == 0 ? std::optional{value} : std::nullopt;
}

inline void bind_to(const FileDescriptor& socket, const Address& local) {
  const SocketAddress address{local};
  check_errno(bind(socket.get(), address.get(), address.size()), "bind");
}

inline FileDescriptor open_socket(const Address& local, int receive_buffer, const TrafficClasses& classes) {
  const Family& family = family_of(local.ip);
  FileDescriptor socket{check_errno(::socket(family.domain, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket")};
  set_option(socket, SOL_SOCKET, SO_RCVBUF, receive_buffer);
  set_option(socket, SOL_SOCKET, SO_SNDBUF, kSendBuffer);
  set_option(socket, family.level, family.traffic_class, classes.byte_for(TrafficClass::kData));
  // Only a packet that was cut before the route's MTU shrank is ever fragmented.
  set_option(socket, family.level, family.mtu_discovery, IP_PMTUDISC_WANT);
  // Hosts send very few ICMP errors a second, so those to every source port count.
  set_option(socket, family.level, family.receive_errors, 1);
  bind_to(socket, local);
  return socket;
}

inline Address bound_address(const FileDescriptor& socket) {
  sockaddr_in6 bound{};
  socklen_t size = sizeof bound;
  check_errno(getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &size), "getsockname");
  return *from_sockaddr(&bound);
}

/// How long ago the packet or error that was read last reached this host.
inline Duration age_of_last_read(int socket) noexcept {
  timespec stamp{};
  if (ioctl(socket, SIOCGSTAMPNS, &stamp) != 0) return {};
  const Duration arrival = std::chrono::seconds{stamp.tv_sec} + Duration{stamp.tv_nsec};
  return std::max(Duration{}, std::chrono::system_clock::now().time_since_epoch() - arrival);
}

/// Room for the control messages that we send or receive: a segment size and a traffic class.
struct alignas(cmsghdr) ControlMessages {
  template <class T>
  void add_to(msghdr& message, int level, int type, T value) noexcept {
    const cmsghdr header{.cmsg_len = CMSG_LEN(sizeof value), .cmsg_level = level, .cmsg_type = type};
    std::memcpy(&bytes[message.msg_controllen], &header, sizeof header);
    std::memcpy(&bytes[message.msg_controllen + CMSG_LEN(0)], &value, sizeof value);
    message.msg_control = this;
    message.msg_controllen += CMSG_SPACE(sizeof value);
  }

  std::array<std::byte, 2 * CMSG_SPACE(sizeof(int))> bytes;
};

struct Datagram {
  Address source;
  Bytes bytes;
  std::size_t segment_size;
  std::uint8_t traffic_class = 0;
};

// The data path calls the kernel directly. The C library's wrappers are cancellation points, which cost two atomic
// operations a call, and would unwind through code that holds the endpoint's lock.
inline std::optional<Datagram> receive_datagram(const FileDescriptor& socket, MutableBytes room) noexcept {
  sockaddr_in6 source;
  iovec buffer{room.data(), room.size()};
  ControlMessages control;
  msghdr message{.msg_name = &source,
                 .msg_namelen = sizeof source,
                 .msg_iov = &buffer,
                 .msg_iovlen = 1,
                 .msg_control = &control,
                 .msg_controllen = sizeof control};
  const ssize_t size = syscall(SYS_recvmsg, socket.get(), &message, 0);
  if (size < 0) return std::nullopt;

  Datagram datagram{*from_sockaddr(&source), room.first(size), static_cast<std::size_t>(size)};
  for (cmsghdr* each = CMSG_FIRSTHDR(&message); each != nullptr; each = CMSG_NXTHDR(&message, each)) {
    int value = *CMSG_DATA(each);  // IPv4 gives its traffic class as one byte.
    if (each->cmsg_len == CMSG_LEN(sizeof value)) std::memcpy(&value, CMSG_DATA(each), sizeof value);
    if (each->cmsg_level == SOL_UDP) {
      datagram.segment_size = value;
    } else {
      datagram.traffic_class = static_cast<std::uint8_t>(value);
    }
  }
  return datagram;
}

}  // namespace uet::net
