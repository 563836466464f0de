#include "bench/compare/udp_socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/udp.h>

#include <array>
#include <boost/container/small_vector.hpp>
#include <cstring>
#include <limits>

#include "net/udp/socket_options.hpp"

namespace uet::bench::compare {
namespace {

/// Any port will do for asking the kernel about a route.
constexpr const char* kDiscardPort = "9";

FileDescriptor open_udp_socket(int family) {
  return FileDescriptor{check_errno(::socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket")};
}

SocketAddress address_of(int fd) {
  SocketAddress address;
  check_errno(::getsockname(fd, address.get(), &address.size), "getsockname");
  return address;
}

FileDescriptor socket_towards(const SocketAddress& address) {
  FileDescriptor fd = open_udp_socket(address.storage.ss_family);
  check_errno(::connect(fd.get(), address.get(), address.size), "find a route");
  return fd;
}

net::Family family_of(const SocketAddress& address) noexcept {
  return address.storage.ss_family == AF_INET6 ? net::kIpv6 : net::kIpv4;
}

std::size_t segment_size_towards(const SocketAddress& address) {
  const net::Family family = family_of(address);
  const int mtu =
      check_errno(net::get_option(socket_towards(address), family.level, family.mtu).value_or(-1), "read the MTU");
  return std::min(mtu, 65535) - family.header_size;
}

}  // namespace

std::optional<SocketAddress> SocketAddress::resolve(const std::string& host, int family) {
  const addrinfo hints{.ai_family = family, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.c_str(), kDiscardPort, &hints, &found) != 0) return std::nullopt;
  SocketAddress address{.size = found->ai_addrlen};
  std::memcpy(&address.storage, found->ai_addr, found->ai_addrlen);
  ::freeaddrinfo(found);
  return address;
}

std::string SocketAddress::numeric_host() const {
  std::array<char, NI_MAXHOST> text{};
  ::getnameinfo(get(), size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

void UdpSocket::set_option(int level, int name, const auto& value) {
  check_errno(::setsockopt(fd(), level, name, &value, sizeof value), "setsockopt");
}

UdpSocket::UdpSocket(const SocketAddress& host, bool host_is_local) : fd_{open_udp_socket(host.storage.ss_family)} {
  SocketAddress local = host_is_local ? host : address_of(socket_towards(host).get());
  // Both families keep the port in the same place.
  reinterpret_cast<sockaddr_in*>(local.get())->sin_port = 0;
  check_errno(::bind(fd(), local.get(), local.size), "bind");
  for (const int buffer : {SO_RCVBUF, SO_SNDBUF}) set_option(SOL_SOCKET, buffer, std::numeric_limits<int>::max());
  set_option(SOL_SOCKET, SO_RCVTIMEO, timeval{.tv_usec = 100'000});
}

SocketAddress UdpSocket::address() const { return address_of(fd()); }

void UdpSocket::set_peer(const SocketAddress& peer, bool connects) {
  segment_size_ = segment_size_towards(peer);
  if (connects) {
    check_errno(::connect(fd(), peer.get(), peer.size), "connect");
  } else {
    destination_ = peer;
  }
}

void UdpSocket::use_offloads() {
  set_option(SOL_UDP, UDP_SEGMENT, static_cast<int>(segment_size_));
  set_option(SOL_UDP, UDP_GRO, 1);
}

void UdpSocket::ask_for_details() {
  const net::Family family = family_of(address());
  set_option(family.level, family.receive_traffic_class, 1);
  asks_for_details_ = true;
}

void UdpSocket::send(std::span<iovec> pieces) {
  const msghdr message{.msg_name = destination_ ? destination_->get() : nullptr,
                       .msg_namelen = destination_ ? destination_->size : 0,
                       .msg_iov = pieces.data(),
                       .msg_iovlen = pieces.size()};
  const ssize_t result = pieces.size() == 1
                             ? ::sendto(fd(), pieces[0].iov_base, pieces[0].iov_len, 0,
                                        static_cast<const sockaddr*>(message.msg_name), message.msg_namelen)
                             : ::sendmsg(fd(), &message, 0);
  check_errno(static_cast<int>(result), "send");
}

void UdpSocket::send_together(std::span<std::vector<iovec>> datagrams) const {
  boost::container::small_vector<mmsghdr, 4> messages;
  for (std::vector<iovec>& pieces : datagrams) {
    messages.push_back({.msg_hdr = {.msg_iov = pieces.data(), .msg_iovlen = pieces.size()}});
  }
  for (std::span rest{messages.data(), messages.size()}; !rest.empty();) {
    rest = rest.subspan(check_errno(::sendmmsg(fd(), rest.data(), static_cast<unsigned>(rest.size()), 0), "send"));
  }
}

std::optional<std::size_t> UdpSocket::receive(std::span<iovec> room, bool sleeps) {
  const int flags = sleeps ? 0 : MSG_DONTWAIT;
  msghdr message{.msg_iov = room.data(), .msg_iovlen = room.size()};
  sockaddr_in6 source;
  net::ControlMessages control;
  if (asks_for_details_) {
    message.msg_name = &source;
    message.msg_namelen = sizeof source;
    message.msg_control = &control;
    message.msg_controllen = sizeof control;
  }
  const ssize_t result = room.size() == 1 && !asks_for_details_ ? ::recv(fd(), room[0].iov_base, room[0].iov_len, flags)
                                                                : ::recvmsg(fd(), &message, flags);
  if (result < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
  joined_segment_size_.reset();
  for (cmsghdr* each = result < 0 ? nullptr : CMSG_FIRSTHDR(&message); each != nullptr;
       each = CMSG_NXTHDR(&message, each)) {
    if (each->cmsg_level == SOL_UDP) joined_segment_size_ = *reinterpret_cast<const int*>(CMSG_DATA(each));
  }
  return check_errno(static_cast<int>(result), "receive");
}

}  // namespace uet::bench::compare
