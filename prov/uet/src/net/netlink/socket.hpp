#pragma once

#include <netlink/netlink.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "util/file_descriptor.hpp"

namespace uet::net {

/// Throws if a call of libnl's has failed.
inline void check_netlink(int result) {
  if (result == -NLE_NOMEM) throw std::bad_alloc{};
  if (result < 0) throw std::runtime_error{std::string{"cannot read the interfaces or routes: "} + nl_geterror(result)};
}

/// The caller holds `libnl_mutex`, also when it frees the socket.
inline std::unique_ptr<nl_sock, void (*)(nl_sock*)> connect_to_routing() {
  std::unique_ptr<nl_sock, void (*)(nl_sock*)> socket{nl_socket_alloc(), nl_socket_free};
  if (!socket) throw std::bad_alloc{};
  errno = 0;
  const int result = nl_connect(socket.get(), NETLINK_ROUTE);
  // libnl has no code for a lack of descriptors.
  if (result < 0) check_not_exhausted(errno, "netlink socket");
  check_netlink(result);
  return socket;
}

}  // namespace uet::net
