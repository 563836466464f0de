#pragma once

#include <sys/socket.h>
#include <sys/uio.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "util/file_descriptor.hpp"

namespace uet::bench::compare {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  /// The first address of that family that `host` has.
  static std::optional<SocketAddress> resolve(const std::string& host, int family);
  std::string numeric_host() const;
  sockaddr* get() noexcept { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* get() const noexcept { return reinterpret_cast<const sockaddr*>(&storage); }
};

/// A socket that talks to one other, by the cheapest call that each transfer allows.
class UdpSocket {
 public:
  /// Binds to `host`, or else to the address that leads there.
  UdpSocket(const SocketAddress& host, bool host_is_local);

  int fd() const noexcept { return fd_.get(); }
  SocketAddress address() const;
  void set_peer(const SocketAddress& peer, bool connects);
  /// The payload of a packet that fills the MTU.
  std::size_t segment_size() const noexcept { return segment_size_; }
  /// Has the kernel split larger sends, and join what arrives.
  void use_offloads();
  /// Of the datagram that was received last, if the kernel joined it and details are asked for.
  std::optional<std::size_t> joined_segment_size() const noexcept { return joined_segment_size_; }
  /// Has `receive` ask for each datagram's source and traffic class too.
  void ask_for_details();

  void send(std::span<iovec> pieces);
  /// One call for several datagrams. The socket must be connected.
  void send_together(std::span<std::vector<iovec>> datagrams) const;
  /// Nothing if no datagram has come. With `sleeps`, it waits a little for one.
  std::optional<std::size_t> receive(std::span<iovec> room, bool sleeps = false);

 private:
  void set_option(int level, int name, const auto& value);

  FileDescriptor fd_;
  std::size_t segment_size_ = 0;
  bool asks_for_details_ = false;
  std::optional<std::size_t> joined_segment_size_;
  /// Unless it is connected.
  std::optional<SocketAddress> destination_;
};

}  // namespace uet::bench::compare
