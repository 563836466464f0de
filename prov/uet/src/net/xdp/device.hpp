#pragma once

#include "net/netlink/next_hops.hpp"
#include "net/xdp/socket.hpp"
#include "net/xdp/steering.hpp"
#include "net/xdp/xdp_datapath.hpp"

namespace uet::net::xdp {

class Device;

/// One endpoint's share of an interface: a socket on every queue, since sprayed packets land on all of them.
/// The first lease in a process takes the interface, and the last gives it up.
class Lease {
 public:
  /// Steers the packets for `address` to these sockets. Throws Unsupported, NoQueue or std::system_error.
  Lease(const Options& options, const Address& address);
  ~Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  std::span<Socket* const> sockets() const noexcept { return sockets_; }
  /// One of them. Keeping to it keeps packets in order.
  Socket& sender() const noexcept { return *sender_; }
  std::size_t largest_frame() const noexcept { return largest_frame_; }
  /// The largest frame that the link carried when we took it.
  std::size_t usual_frame() const noexcept;
  const Steering& steering() const noexcept;
  const std::atomic<std::uint64_t>& passed() const noexcept { return steering().passed(slot_); }
  NextHops& next_hops() const noexcept;

 private:
  std::shared_ptr<Device> device_;
  Address address_;
  unsigned slot_ = 0;
  std::vector<Socket*> sockets_;
  Socket* sender_ = nullptr;
  std::size_t largest_frame_ = 0;
};

}  // namespace uet::net::xdp
