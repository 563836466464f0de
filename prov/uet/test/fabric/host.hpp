// The test's own network namespace and process. Every call throws on failure.
#pragma once

#include <string>
#include <vector>

#include "bench/udp_sockets.hpp"
#include "net/socket_address.hpp"
#include "util/file_descriptor.hpp"

namespace uet::test {

/// Returns the command's output.
std::string run(const std::string& command);
void ip(const std::string& arguments);

/// Makes a device with an address and a carrier. The type is "veth", "bridge" or "vxlan".
void add_link(const std::string& name, const std::string& type, const std::string& address);
void add_address(const std::string& name, const std::string& address);

/// Drops every `n`th UDP datagram that arrives; a burst that is still whole counts as one.
void drop_every(unsigned n);

/// Lasts until the test ends.
void set(const std::string& setting, const std::string& value);

net::Address address(const std::string& host, std::uint16_t port);

/// Holds a UDP port and never answers.
FileDescriptor bind_udp(const net::Address& local);

using bench::udp_sockets;

}  // namespace uet::test
