#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <filesystem>
#include <string>
#include <vector>

namespace uet::bench {

inline int socket_option(int socket, int name) noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  return getsockopt(socket, SOL_SOCKET, name, &value, &size) == 0 ? value : -1;
}

/// The descriptors of all UDP sockets in this process, whichever library opened them.
inline std::vector<int> udp_sockets() {
  std::vector<int> sockets;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
    const int fd = std::stoi(entry.path().filename());
    if (socket_option(fd, SO_PROTOCOL) == IPPROTO_UDP) sockets.push_back(fd);
  }
  return sockets;
}

}  // namespace uet::bench
