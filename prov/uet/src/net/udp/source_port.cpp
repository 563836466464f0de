#include "net/udp/source_port.hpp"

#include <linux/filter.h>

namespace uet::net {
namespace {

constexpr int kRoomForErrors = 16 * kKiB;

/// The kernel would also forget the socket's device, which keeps it in its VRF.
int dissolve_association(const FileDescriptor& socket) noexcept {
  const int device = get_option(socket, SOL_SOCKET, SO_BINDTOIFINDEX).value_or(0);
  const sockaddr nobody{.sa_family = AF_UNSPEC};
  const int result = connect(socket.get(), &nobody, sizeof nobody);
  return result != 0 || device == 0 ? result
                                    : setsockopt(socket.get(), SOL_SOCKET, SO_BINDTOIFINDEX, &device, sizeof device);
}

/// Disconnecting gives up a port that the kernel chose, but not one that was asked for by its number.
void hold_on_to_port(const FileDescriptor& socket) {
  for (Address local = bound_address(socket);; local = bound_address(socket)) {
    check_errno(dissolve_association(socket), "connect");
    const SocketAddress same{local};
    if (bind(socket.get(), same.get(), same.size()) == 0) return;
    if (errno != EADDRINUSE) check_errno(-1, "bind");
    bind_to(socket, {local.ip});
  }
}

}  // namespace

SourcePort::SourcePort(const Ip& ip, const TrafficClasses& classes, Duration patience)
    : socket_{open_socket({ip}, kRoomForErrors, classes)}, patience_{patience} {
  hold_on_to_port(socket_);
  // Nobody reads its packets, so they are kept from taking the room that errors need.
  sock_filter drop{.code = BPF_RET | BPF_K};
  const sock_fprog filter{1, &drop};
  check_errno(setsockopt(socket_.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter), "setsockopt");
}

/// Connecting a UDP socket sends nothing, and looks up the route just as a send would.
std::optional<int> SourcePort::route_mtu(const Address& destination) noexcept {
  const std::scoped_lock lock{mutex_};
  // The next send may well be to another peer, and should not have to wait for a disconnection.
  const bool stays_connected = std::exchange(peer_, destination) == destination && is_connected_;
  if (!connect_to_peer()) return std::nullopt;
  const Family& family = family_of(destination.ip);
  const std::optional<int> mtu = get_option(socket_, family.level, family.mtu);
  if (!stays_connected) disconnect();
  return mtu;
}

void SourcePort::stop_following() noexcept {
  const std::scoped_lock lock{mutex_};
  follows_ = false;
  disconnect();
}

void SourcePort::turn_to(const Address& destination) noexcept {
  disconnect();
  run_ = 0;
  if (std::exchange(peer_, destination) != Address{}) settles_at_ = std::chrono::steady_clock::now() + patience_;
}

bool SourcePort::connect_if_settled() noexcept {
  return follows_ && std::chrono::steady_clock::now() >= settles_at_ && connect_to_peer();
}

bool SourcePort::connect_to_peer() noexcept {
  const SocketAddress to{peer_};
  const bool connected = connect(socket_.get(), to.get(), to.size()) == 0;
  // A failure leaves it with the peer before.
  if (!connected) disconnect();
  return is_connected_ = connected;
}

void SourcePort::disconnect() noexcept {
  if (std::exchange(is_connected_, false)) dissolve_association(socket_);
}

}  // namespace uet::net
