#include "sim/tools/packet_socket.hpp"

#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <atomic>
#include <cstring>
#include <iostream>

namespace uet::sim {
namespace {

constexpr std::size_t kBlockSize = 128 * kKiB;
constexpr std::size_t kBlocks = 512;
/// Before each frame in the ring: the kernel's header, the address and the offload header.
constexpr std::size_t kSlotHeadroom = 128;

/// struct virtio_net_hdr, whose own header is not valid C++.
struct Offload {
  static constexpr std::uint8_t kNeedsChecksum = 1;

  std::uint8_t flags;
  std::uint8_t segmentation;
  std::uint16_t header_size;
  std::uint16_t segment_size;
  PendingChecksum checksum;
};

struct Outgoing {
  Offload offload;
  sockaddr_ll address;
  std::array<iovec, 2> pieces;
};

void set_packet_option(const FileDescriptor& socket, int name, const auto& value, const char* what) {
  check_errno(setsockopt(socket.get(), SOL_PACKET, name, &value, sizeof value), what);
}

msghdr describe(const EthernetFrame& frame, int interface, Outgoing& out) noexcept {
  const Bytes bytes = frame.bytes();
  out.offload = {};
  if (const auto& pending = frame.pending_checksum()) {
    out.offload = {.flags = Offload::kNeedsChecksum, .checksum = *pending};
  }
  out.address = {.sll_family = AF_PACKET, .sll_ifindex = interface};
  std::memcpy(&out.address.sll_protocol, &bytes[offsetof(ether_header, ether_type)], sizeof out.address.sll_protocol);
  out.pieces = {{{&out.offload, sizeof out.offload}, {const_cast<std::byte*>(bytes.data()), bytes.size()}}};
  return {.msg_name = &out.address,
          .msg_namelen = sizeof out.address,
          .msg_iov = out.pieces.data(),
          .msg_iovlen = out.pieces.size()};
}

}  // namespace

PacketSocket::PacketSocket(const std::vector<std::string>& interfaces)
    : socket_{check_errno(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0), "a packet socket needs CAP_NET_RAW")} {
  std::size_t mtu = 0;
  for (const std::string& interface : interfaces) mtu = std::max(mtu, join(interface));
  set_packet_option(socket_, PACKET_VNET_HDR, 1, "PACKET_VNET_HDR");
  set_packet_option(socket_, PACKET_QDISC_BYPASS, 1, "PACKET_QDISC_BYPASS");
  map_ring(mtu);
  const sockaddr_ll everything{.sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL)};
  check_errno(bind(fd(), reinterpret_cast<const sockaddr*>(&everything), sizeof everything), "bind");
}

/// Returns its MTU.
std::size_t PacketSocket::join(const std::string& interface) {
  const int index = static_cast<int>(if_nametoindex(interface.c_str()));
  if (index == 0) throw std::invalid_argument{"there is no interface called '" + interface + "'"};
  if (!port_of_.emplace(index, indexes_.size()).second) throw std::invalid_argument{interface + " is named twice"};
  indexes_.push_back(index);
  set_packet_option(socket_, PACKET_ADD_MEMBERSHIP, packet_mreq{.mr_ifindex = index, .mr_type = PACKET_MR_PROMISC},
                    "promiscuous mode");
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  check_errno(ioctl(fd(), SIOCGIFMTU, &request), "SIOCGIFMTU");
  return request.ifr_mtu;
}

void PacketSocket::map_ring(std::size_t mtu) {
  slot_size_ = TPACKET_ALIGN(kSlotHeadroom + EthernetFrame::kHeaderSize + mtu);
  slots_per_block_ = kBlockSize / slot_size_;
  const tpacket_req shape{.tp_block_size = kBlockSize,
                          .tp_block_nr = kBlocks,
                          .tp_frame_size = static_cast<unsigned>(slot_size_),
                          .tp_frame_nr = static_cast<unsigned>(kBlocks * slots_per_block_)};
  set_packet_option(socket_, PACKET_VERSION, int{TPACKET_V2}, "PACKET_VERSION");
  set_packet_option(socket_, PACKET_RX_RING, shape, "PACKET_RX_RING");
  ring_.emplace(kBlocks * kBlockSize, fd());
}

std::size_t PacketSocket::receive(const Receiver& receiver) {
  // The kernel stamps frames by the wall clock.
  const Duration wall_now = std::chrono::system_clock::now().time_since_epoch();
  const Time now = std::chrono::steady_clock::now();
  for (std::size_t count = 0; count < kBatch; ++count) {
    std::byte* slot =
        &ring_->bytes()[next_slot_ / slots_per_block_ * kBlockSize + next_slot_ % slots_per_block_ * slot_size_];
    auto& header = *reinterpret_cast<tpacket2_hdr*>(slot);
    const std::atomic_ref status{header.tp_status};
    if ((status.load(std::memory_order_acquire) & TP_STATUS_USER) == 0) return count;

    const auto& address = *reinterpret_cast<const sockaddr_ll*>(slot + TPACKET_ALIGN(sizeof header));
    const auto port = port_of_.find(address.sll_ifindex);
    if (port != port_of_.end() && address.sll_pkttype != PACKET_OUTGOING && header.tp_len >= ETH_HLEN) {
      Offload offload;
      std::memcpy(&offload, slot + header.tp_mac - sizeof offload, sizeof offload);
      const bool pending = (offload.flags & Offload::kNeedsChecksum) != 0;
      const Duration age = wall_now - (header.tp_sec * 1s + header.tp_nsec * 1ns);
      if (offload.segmentation != 0 || header.tp_snaplen < header.tp_len) {
        if (!std::exchange(warned_of_size_, true)) {
          std::cerr << "uet-switch: dropping frames above the MTU; give their senders gso_max_segs 1\n";
        }
      } else {
        receiver(port->second,
                 EthernetFrame{{slot + header.tp_mac, header.tp_len},
                               pending ? std::optional{offload.checksum} : std::nullopt},
                 now - std::max(age, 0ns));
      }
    }
    status.store(TP_STATUS_KERNEL, std::memory_order_release);
    next_slot_ = (next_slot_ + 1) % (kBlocks * slots_per_block_);
  }
  return kBatch;
}

void PacketSocket::send(std::span<const Bridge::Departure> departures) {
  std::array<Outgoing, kBatch> outgoing;
  std::array<mmsghdr, kBatch> messages;
  while (!departures.empty()) {
    const std::size_t count = std::min(departures.size(), kBatch);
    for (std::size_t i = 0; i < count; ++i) {
      messages[i] = {describe(departures[i].frame, indexes_[departures[i].port], outgoing[i])};
    }
    const int sent = sendmmsg(fd(), messages.data(), static_cast<unsigned>(count), MSG_DONTWAIT);
    departures = departures.subspan(std::max(sent, 1));
  }
}

std::uint64_t PacketSocket::take_overruns() const noexcept {
  tpacket_stats statistics{};
  socklen_t size = sizeof statistics;
  getsockopt(fd(), SOL_PACKET, PACKET_STATISTICS, &statistics, &size);
  return statistics.tp_drops;
}

}  // namespace uet::sim
