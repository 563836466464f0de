#include "tools/doctor/tcp_channel.hpp"

#include <netdb.h>
#include <netinet/tcp.h>

#include "net/udp/socket_options.hpp"

namespace uet::doctor {
namespace {

/// Bounds a connection attempt, and how long a silent caller keeps others waiting.
constexpr timeval kSilenceLimit{.tv_sec = 15};

FileDescriptor open_tcp_socket(const net::Address& local) {
  const net::SocketAddress address{local};
  FileDescriptor socket{check_errno(::socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
  net::set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  net::set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  // Small segments pass a black hole that the probes are to find.
  net::set_option(socket, IPPROTO_TCP, TCP_MAXSEG, 512);
  check_errno(::bind(socket.get(), address.get(), address.size()), ("bind " + net::to_string(local)).c_str());
  return socket;
}

void limit_silence(const FileDescriptor& socket) {
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    check_errno(::setsockopt(socket.get(), SOL_SOCKET, option, &kSilenceLimit, sizeof kSilenceLimit), "setsockopt");
  }
}

Channel channel_over(FileDescriptor socket) {
  FileDescriptor output{check_errno(::dup(socket.get()), "dup")};
  return {std::move(socket), std::move(output)};
}

net::Ip resolve(const std::string& host, int family) {
  const addrinfo hints{.ai_family = family, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), nullptr, &hints, &found)) {
    throw std::runtime_error{host + " has no " + (family == AF_INET ? "IPv4" : "IPv6") +
                             " address: " + ::gai_strerror(error)};
  }
  const net::Ip ip = net::from_sockaddr(found->ai_addr)->ip;
  ::freeaddrinfo(found);
  return ip;
}

}  // namespace

Channel connect_channel(const net::Ip& local, const std::string& host, std::uint16_t port) {
  const net::Address peer{resolve(host, net::family_of(local).domain), port};
  FileDescriptor socket = open_tcp_socket({local});
  limit_silence(socket);
  const net::SocketAddress address{peer};
  if (::connect(socket.get(), address.get(), address.size()) != 0) {
    throw std::system_error{errno == EINPROGRESS ? ETIMEDOUT : errno, std::generic_category(),
                            "TCP from " + net::to_string(local) + " to " + net::to_string(peer)};
  }
  return channel_over(std::move(socket));
}

ChannelListener::ChannelListener(const net::Address& local) : socket_{open_tcp_socket(local)} {
  check_errno(::listen(socket_.get(), 4), "listen");
}

ChannelListener::Caller ChannelListener::accept() {
  sockaddr_in6 from{};
  socklen_t size = sizeof from;
  FileDescriptor socket{
      check_errno(::accept4(socket_.get(), reinterpret_cast<sockaddr*>(&from), &size, SOCK_CLOEXEC), "accept")};
  limit_silence(socket);
  return {net::from_sockaddr(&from)->ip, channel_over(std::move(socket))};
}

}  // namespace uet::doctor
