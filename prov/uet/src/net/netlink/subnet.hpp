#pragma once

#include <optional>
#include <string>

#include "net/address.hpp"

namespace uet::net {

class Subnet {
 public:
  /// `prefix_length` counts the bits of `ip`'s own family: at most 32 for IPv4.
  Subnet(const Ip& ip, unsigned prefix_length) noexcept;
  /// Reads "192.0.2.0/24" or "2001:db8::/32". A bare address is a subnet of one.
  static std::optional<Subnet> parse(const std::string& text);

  const Ip& base() const noexcept { return base_; }
  bool contains(const Ip& ip) const noexcept;
  std::string to_string() const;
  friend bool operator==(const Subnet&, const Subnet&) = default;

 private:
  Ip base_;
  unsigned prefix_length_;
};

/// Reads a numeric address of either family.
std::optional<Ip> parse_ip(const std::string& text) noexcept;

bool is_wildcard(const Ip& ip) noexcept;
bool is_loopback(const Ip& ip) noexcept;
bool is_link_local(const Ip& ip) noexcept;

}  // namespace uet::net
