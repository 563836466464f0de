#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <optional>
#include <string>

#include "net/address.hpp"

namespace uet::net {

/// An Address as the socket calls and libfabric spell it: a sockaddr_in or a sockaddr_in6.
class SocketAddress {
 public:
  explicit SocketAddress(const Address& address) noexcept;

  const sockaddr* get() const noexcept { return reinterpret_cast<const sockaddr*>(&storage_); }
  sockaddr* get() noexcept { return reinterpret_cast<sockaddr*>(&storage_); }
  int family() const noexcept { return storage_.sin6_family; }
  socklen_t size() const noexcept { return family() == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6); }

 private:
  sockaddr_in6 storage_{};
};

/// Reads a sockaddr_in or sockaddr_in6, aligned or not. Any other family gives nothing.
std::optional<Address> from_sockaddr(const void* socket_address) noexcept;

std::string to_string(const Ip& ip);
/// "192.0.2.1:4793" or "[2001:db8::1]:4793".
std::string to_string(const Address& address);

}  // namespace uet::net
