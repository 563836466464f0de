#pragma once

#include <mutex>

#include "net/udp/socket_options.hpp"

namespace uet::net {

/// A socket that only sends. Being connected spares each send its route look-up, so it follows whichever peer it keeps
/// sending to. Then it hears no ICMP error about any other, so it lets go before it sends elsewhere. Thread-safe.
class SourcePort {
 public:
  /// It connects only after `patience` without a send to another peer. Throws std::system_error.
  SourcePort(const Ip& ip, const TrafficClasses& classes, Duration patience);

  const FileDescriptor& socket() const noexcept { return socket_; }

  /// Calls `send(bool connected)`, which must name the destination unless the socket is connected to it.
  auto send_to(const Address& destination, auto send) noexcept {
    const std::unique_lock lock{mutex_, std::try_to_lock};
    return send(lock && follow(destination));
  }
  std::optional<int> route_mtu(const Address& destination) noexcept;
  /// It stays unconnected from now on.
  void stop_following() noexcept;

 private:
  bool follow(const Address& destination) noexcept {
    if (destination != peer_) turn_to(destination);
    return is_connected_ || (++run_ % kRunToConnect == 0 && connect_if_settled());
  }
  void turn_to(const Address& destination) noexcept;
  bool connect_if_settled() noexcept;
  bool connect_to_peer() noexcept;
  void disconnect() noexcept;

  static constexpr unsigned kRunToConnect = 4;

  FileDescriptor socket_;
  std::mutex mutex_;
  Duration patience_;
  Address peer_;
  unsigned run_ = 0;
  Time settles_at_;
  bool is_connected_ = false;
  bool follows_ = true;
};

}  // namespace uet::net
