#include "test/fabric/host.hpp"

#include <cstdio>

#include "net/netlink/subnet.hpp"
#include "test/fabric/cables.hpp"

namespace uet::test {

std::string run(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): the tests write the commands.
  FILE* pipe = popen(("PATH=$PATH:/usr/sbin:/sbin; unset LD_LIBRARY_PATH; " + command).c_str(), "r");
  if (!pipe) throw std::runtime_error{"cannot start: " + command};
  std::string output;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) output.push_back(static_cast<char>(c));
  if (pclose(pipe) != 0) throw std::runtime_error{"failed: " + command};
  return output;
}

void ip(const std::string& arguments) { run("ip " + arguments); }

void add_link(const std::string& name, const std::string& type, const std::string& address) {
  if (type == "veth") {
    ip("link add " + name + " up type veth peer name " + name + "-far");
    ip("link set " + name + "-far up");
  } else {
    ip("link add " + name + " up type " + type + (type == "vxlan" ? " id 1 dstport 4789" : ""));
  }
  add_address(name, address);
}

void add_address(const std::string& name, const std::string& address) {
  ip("address add " + address + " dev " + name + (address.contains(':') ? " nodad" : ""));
}

void drop_every(unsigned n) {
  const std::string rule = "meta l4proto udp numgen inc mod " + std::to_string(n) + " == 0 drop";
  if (Cables::instance().in_use()) return Cables::on_bridge(rule);
  const std::string chain = "add table inet loss; add chain inet loss in { type filter hook input priority 0; }";
  run("nft '" + chain + "; add rule inet loss in " + rule + "'");
}

void set(const std::string& setting, const std::string& value) {
  check_errno(setenv(setting.c_str(), value.c_str(), /*replace=*/1), "setenv");
}

net::Address address(const std::string& host, std::uint16_t port) { return {net::parse_ip(host).value(), port}; }

FileDescriptor bind_udp(const net::Address& local) {
  const net::SocketAddress name{local};
  FileDescriptor socket{check_errno(::socket(name.family(), SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket")};
  check_errno(bind(socket.get(), name.get(), name.size()), "bind");
  return socket;
}

}  // namespace uet::test
