#include "net/netlink/subnet.hpp"

#include <arpa/inet.h>

#include <charconv>

#include "net/socket_address.hpp"

namespace uet::net {
namespace {

constexpr unsigned address_bits(const Ip& ip) noexcept { return ip.is_v4() ? 32 : 128; }

}  // namespace

Subnet::Subnet(const Ip& ip, unsigned prefix_length) noexcept : base_{ip}, prefix_length_{prefix_length} {
  for (unsigned bit = 0; bit < address_bits(ip) - prefix_length; ++bit) {
    base_.bytes[base_.bytes.size() - 1 - bit / 8] &= static_cast<std::uint8_t>(~(1U << bit % 8));
  }
}

std::optional<Subnet> Subnet::parse(const std::string& text) {
  const std::size_t slash = text.find('/');
  const auto ip = parse_ip(text.substr(0, slash));
  if (!ip) return std::nullopt;
  unsigned prefix_length = address_bits(*ip);
  if (slash != std::string::npos) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + slash + 1, end, prefix_length);
    if (error != std::errc{} || stop != end || prefix_length > address_bits(*ip)) return std::nullopt;
  }
  return Subnet{*ip, prefix_length};
}

bool Subnet::contains(const Ip& ip) const noexcept {
  return ip.is_v4() == base_.is_v4() && Subnet{ip, prefix_length_} == *this;
}

std::string Subnet::to_string() const { return net::to_string(base_) + "/" + std::to_string(prefix_length_); }

std::optional<Ip> parse_ip(const std::string& text) noexcept {
  if (std::array<std::uint8_t, 4> octets{}; inet_pton(AF_INET, text.c_str(), octets.data()) == 1) return Ip::v4(octets);
  if (Ip ip; inet_pton(AF_INET6, text.c_str(), ip.bytes.data()) == 1) return ip;
  return std::nullopt;
}

bool is_wildcard(const Ip& ip) noexcept { return ip == Ip{} || ip == Ip::v4({}); }

bool is_loopback(const Ip& ip) noexcept {
  return Subnet{Ip::v4({127}), 8}.contains(ip) || ip == std::bit_cast<Ip>(in6addr_loopback);
}

bool is_link_local(const Ip& ip) noexcept {
  return Subnet{Ip::v4({169, 254}), 16}.contains(ip) || Subnet{Ip{{0xfe, 0x80}}, 10}.contains(ip);
}

}  // namespace uet::net
