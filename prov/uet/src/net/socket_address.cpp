#include "net/socket_address.hpp"

#include <arpa/inet.h>

#include <cstring>

namespace uet::net {
namespace {

constexpr std::size_t kV4Offset = 12;

template <class T>
T read_unaligned(const void* from) noexcept {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

}  // namespace

SocketAddress::SocketAddress(const Address& address) noexcept {
  if (address.ip.is_v4()) {
    const sockaddr_in v4{.sin_family = AF_INET,
                         .sin_port = htons(address.port),
                         .sin_addr = read_unaligned<in_addr>(&address.ip.bytes[kV4Offset])};
    std::memcpy(&storage_, &v4, sizeof v4);
  } else {
    storage_ = {
        .sin6_family = AF_INET6, .sin6_port = htons(address.port), .sin6_addr = std::bit_cast<in6_addr>(address.ip)};
  }
}

std::optional<Address> from_sockaddr(const void* socket_address) noexcept {
  const auto family = read_unaligned<sa_family_t>(socket_address);
  if (family == AF_INET) {
    const auto v4 = read_unaligned<sockaddr_in>(socket_address);
    return Address{Ip::v4(std::bit_cast<std::array<std::uint8_t, 4>>(v4.sin_addr)), ntohs(v4.sin_port)};
  }
  if (family == AF_INET6) {
    const auto v6 = read_unaligned<sockaddr_in6>(socket_address);
    return Address{std::bit_cast<Ip>(v6.sin6_addr), ntohs(v6.sin6_port)};
  }
  return std::nullopt;
}

std::string to_string(const Ip& ip) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(ip.is_v4() ? AF_INET : AF_INET6, &ip.bytes[ip.is_v4() ? kV4Offset : 0], text.data(), text.size());
  return text.data();
}

std::string to_string(const Address& address) {
  const std::string host = to_string(address.ip);
  return (address.ip.is_v4() ? host : "[" + host + "]") + ":" + std::to_string(address.port);
}

}  // namespace uet::net
