#include "net/udp/udp_datapath.hpp"

#include <netinet/udp.h>
#include <sys/syscall.h>
#include <tsl/robin_set.h>

#include <cstring>

#include "net/socket_address.hpp"

namespace uet::net {
namespace {

/// The kernel caps these at rmem_max and wmem_max.
constexpr int kReceiveBuffer = 16 * kMiB;
constexpr int kSendBuffer = 4 * kMiB;
constexpr std::size_t kEthernetMtu = 1500;
/// The kernel starts each copy so slowly that packets up to this size are quicker joined here first.
constexpr std::size_t kJoinLimit = 2 * kKiB;
/// The listening one and the quickest one.
constexpr unsigned kOwnSockets = 2;
constexpr std::uint64_t kRunToConnect = 4;
constexpr int kEcnMask = 0b11;
constexpr int kEcnCapable = 0b10;

/// The socket options whose names differ between the two families.
struct Family {
  int domain;
  int level;
  int traffic_class;
  int receive_traffic_class;
  int mtu_discovery;
  int mtu;
  std::size_t header_size;
};
constexpr Family kIpv4{AF_INET, IPPROTO_IP, IP_TOS, IP_RECVTOS, IP_MTU_DISCOVER, IP_MTU, 20 + 8};
constexpr Family kIpv6{AF_INET6, IPPROTO_IPV6, IPV6_TCLASS, IPV6_RECVTCLASS, IPV6_MTU_DISCOVER, IPV6_MTU, 40 + 8};
static_assert(IP_PMTUDISC_WANT == IPV6_PMTUDISC_WANT);

const Family& family_of(const Ip& ip) noexcept { return ip.is_v4() ? kIpv4 : kIpv6; }

void set_option(const FileDescriptor& socket, int level, int name, int value) {
  check_errno(setsockopt(socket.get(), level, name, &value, sizeof value), "setsockopt");
}

std::optional<int> get_option(const FileDescriptor& socket, int level, int name) noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  return getsockopt(socket.get(), level, name, &value, &size) == 0 ? std::optional{value} : std::nullopt;
}

FileDescriptor open_socket(const Address& local, int receive_buffer) {
  const Family& family = family_of(local.ip);
  FileDescriptor socket{check_errno(::socket(family.domain, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket")};
  set_option(socket, SOL_SOCKET, SO_RCVBUF, receive_buffer);
  set_option(socket, SOL_SOCKET, SO_SNDBUF, kSendBuffer);
  set_option(socket, family.level, family.traffic_class, kEcnCapable);
  // Only a packet that was cut before the route's MTU shrank is ever fragmented.
  set_option(socket, family.level, family.mtu_discovery, IP_PMTUDISC_WANT);
  const SocketAddress address{local};
  check_errno(bind(socket.get(), address.get(), address.size()), "bind");
  return socket;
}

/// Room for the control messages that we send or receive.
struct alignas(cmsghdr) ControlMessages {
  std::array<std::byte, 2 * CMSG_SPACE(sizeof(int))> bytes;
};

// The data path calls the kernel directly. The C library's wrappers are cancellation points, which cost two atomic
// operations a call, and would unwind through code that holds the endpoint's lock.
class UdpDatapath final : public Datapath {
 public:
  UdpDatapath(const Address& local, std::shared_ptr<const EntropyPorts> ports)
      : family_{family_of(local.ip)},
        ports_{std::move(ports)},
        socket_{open_socket(local, kReceiveBuffer)},
        quickest_{open_socket({local.ip}, 0)} {
    set_option(socket_, SOL_UDP, UDP_GRO, 1);
    set_option(socket_, family_.level, family_.receive_traffic_class, 1);
    SocketAddress bound{local};
    socklen_t size = bound.size();
    check_errno(getsockname(socket_.get(), bound.get(), &size), "getsockname");
    address_ = *from_sockaddr(bound.get());
  }

  void send(const Burst& burst) noexcept override {
    const bool segmented = burst.size > burst.packet_size;
    if (segmented && unsegmentable_.contains(burst.destination)) return send_one_by_one(burst);
    if (send_pieces(burst, burst.pieces, segmented)) return;
    if (segmented && (errno == EIO || errno == EINVAL || errno == EMSGSIZE)) {
      // It depends on the route, and only trying tells.
      ++gso_refusals_;
      if (burst.packet_size <= max_packet_size(burst.destination)) remember_unsegmentable(burst.destination);
      return send_one_by_one(burst);
    }
    ++send_errors_;
  }

  std::size_t max_packet_size(const Address& destination) noexcept override {
    return route_mtu(destination).value_or(kEthernetMtu) - family_.header_size;
  }

  unsigned entropy_count() const noexcept override {
    return kOwnSockets + static_cast<unsigned>(ports_->sockets().size());
  }

  std::optional<Batch> receive() noexcept override {
    sockaddr_in6 source;
    iovec buffer{buffer_.data(), buffer_.size()};
    ControlMessages control;
    msghdr message{.msg_name = &source,
                   .msg_namelen = sizeof source,
                   .msg_iov = &buffer,
                   .msg_iovlen = 1,
                   .msg_control = &control,
                   .msg_controllen = sizeof control};
    const ssize_t size = syscall(SYS_recvmsg, socket_.get(), &message, 0);
    if (size < 0) return std::nullopt;

    Batch batch{{*from_sockaddr(&source), std::span{buffer_}.first(size)}, static_cast<std::size_t>(size)};
    for (cmsghdr* each = CMSG_FIRSTHDR(&message); each != nullptr; each = CMSG_NXTHDR(&message, each)) {
      int value = *CMSG_DATA(each);  // IPv4 gives its traffic class as one byte.
      if (each->cmsg_len == CMSG_LEN(sizeof value)) std::memcpy(&value, CMSG_DATA(each), sizeof value);
      if (each->cmsg_level == SOL_UDP) {
        batch.packet_size = value;
      } else {
        batch.whole.congestion_experienced = (value & kEcnMask) == kEcnMask;
      }
    }
    return batch;
  }

  Address address() const noexcept override { return address_; }
  int wait_fd() const noexcept override { return socket_.get(); }

  /// The kernel reports twice what was set, the second half being for its own overhead.
  std::size_t receive_capacity() const noexcept override {
    return get_option(socket_, SOL_SOCKET, SO_RCVBUF).value_or(0) / 2;
  }

  void report(Counters& counters) const noexcept override {
    counters.tx_errors = send_errors_;
    counters.tx_gso_refusals = gso_refusals_;
  }

 private:
  bool send_pieces(const Burst& burst, std::span<const iovec> pieces, bool segmented) noexcept {
    if (burst.entropy != Entropy::kQuickest) {
      const auto index = static_cast<std::size_t>(burst.entropy);
      return send_on(index == 0 ? socket_ : ports_->sockets()[index - kOwnSockets], false, burst, pieces, segmented);
    }
    const bool connected = follow(burst.destination);
    // A connected socket fails one send for each ICMP error that an earlier one drew.
    for (int attempt = 0; attempt < 2; ++attempt) {
      if (send_on(quickest_, connected, burst, pieces, segmented)) return true;
    }
    return false;
  }

  /// A connected socket spares each send its route look-up, so this one follows whichever peer we keep sending to.
  bool follow(const Address& destination) noexcept {
    run_ = destination == std::exchange(last_destination_, destination) ? run_ + 1 : 0;
    if (run_ == kRunToConnect && connected_to_ != destination) {
      const SocketAddress to{destination};
      connected_to_ = connect(quickest_.get(), to.get(), to.size()) == 0 ? std::optional{destination} : std::nullopt;
    }
    return connected_to_ == destination;
  }

  bool send_on(const FileDescriptor& socket, bool connected, const Burst& burst, std::span<const iovec> pieces,
               bool segmented) noexcept {
    SocketAddress destination{burst.destination};
    sockaddr* name = connected ? nullptr : destination.get();
    const socklen_t name_size = connected ? 0 : destination.size();
    iovec joined;
    if (burst.packet_size <= kJoinLimit && pieces.size() > 1) {
      joined = join(pieces);
      pieces = {&joined, 1};
    }
    if (!segmented && pieces.size() == 1) {
      return syscall(SYS_sendto, socket.get(), pieces[0].iov_base, pieces[0].iov_len, 0, name,
                     std::size_t{name_size}) >= 0;
    }

    ControlMessages control{};
    msghdr message{.msg_name = name,
                   .msg_namelen = name_size,
                   .msg_iov = const_cast<iovec*>(pieces.data()),
                   .msg_iovlen = pieces.size()};
    if (segmented) {
      const auto size = static_cast<std::uint16_t>(burst.packet_size);
      message.msg_control = &control;
      message.msg_controllen = CMSG_SPACE(sizeof size);
      const cmsghdr header{.cmsg_len = CMSG_LEN(sizeof size), .cmsg_level = SOL_UDP, .cmsg_type = UDP_SEGMENT};
      std::memcpy(control.bytes.data(), &header, sizeof header);
      std::memcpy(&control.bytes[CMSG_LEN(0)], &size, sizeof size);
    }
    return syscall(SYS_sendmsg, socket.get(), &message, 0) >= 0;
  }

  iovec join(std::span<const iovec> pieces) noexcept {
    std::size_t size = 0;
    for (const iovec& piece : pieces) {
      std::memcpy(&joined_[size], piece.iov_base, piece.iov_len);
      size += piece.iov_len;
    }
    return {joined_.data(), size};
  }

  void send_one_by_one(const Burst& burst) noexcept {
    for_each_packet(burst, [&](std::span<const iovec> pieces) {
      if (!send_pieces(burst, pieces, false)) ++send_errors_;
    });
  }

  void remember_unsegmentable(const Address& destination) noexcept {
    try {
      unsegmentable_.insert(destination);
    } catch (...) {
      // Out of memory. The next burst finds out again.
    }
  }

  /// Connecting a UDP socket sends nothing, and looks up the route just as a send would.
  std::optional<int> route_mtu(const Address& destination) const noexcept {
    const FileDescriptor probe{::socket(family_.domain, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
    const SocketAddress from{{address_.ip}};
    const SocketAddress to{destination};
    if (bind(probe.get(), from.get(), from.size()) != 0 || connect(probe.get(), to.get(), to.size()) != 0) {
      return std::nullopt;
    }
    return get_option(probe, family_.level, family_.mtu);
  }

  const Family& family_;
  std::shared_ptr<const EntropyPorts> ports_;
  FileDescriptor socket_;
  FileDescriptor quickest_;
  std::optional<Address> connected_to_;
  Address last_destination_;
  std::uint64_t run_ = 0;
  Address address_;
  tsl::robin_set<Address, KeyHash> unsegmentable_;
  std::uint64_t send_errors_ = 0;
  std::uint64_t gso_refusals_ = 0;
  /// One buffer, which stays in the cache between the kernel's copy and ours.
  std::array<std::byte, 64 * kKiB> buffer_;
  std::array<std::byte, kMaxBurstBytes> joined_;
};

}  // namespace

EntropyPorts::EntropyPorts(const Ip& ip, unsigned count) {
  sockets_.reserve(count);
  // Nobody reads these sockets, so they get the smallest receive buffer there is.
  while (sockets_.size() + 1 < count) sockets_.push_back(open_socket({ip}, 0));
}

std::unique_ptr<Datapath> open_udp(const Address& local, std::shared_ptr<const EntropyPorts> ports) {
  return std::make_unique<UdpDatapath>(local, std::move(ports));
}

}  // namespace uet::net
