// Addresses as applications spell them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "net/address.hpp"

namespace uet::fabric {

struct Lookup {
  bool local = false;  ///< No node means the wildcard addresses, rather than the loopback ones.
  bool numeric = false;
};

/// `node` is a host, or an address in string form. Empty, and logged, if there is no such name.
std::vector<net::Address> resolve(const char* node, const char* service, Lookup lookup = {});

/// Nothing, unless the `size` bytes hold a whole sockaddr_in or sockaddr_in6.
std::optional<net::Address> read_address(const void* socket_address, std::size_t size) noexcept;

/// "fi_sockaddr_in://192.0.2.1:4793"
std::string to_string_form(const net::Address& address);

/// Counts up from a numeric address, or from a host name that ends in a number: "node09" and 1 give "node10".
std::string nth_node(const std::string& first, std::size_t n);

}  // namespace uet::fabric
