#include "net/xdp/device.hpp"

#include <net/if.h>
#include <pthread.h>
#include <sys/stat.h>

#include <bitset>
#include <deque>
#include <map>

#include "net/netlink/hardware.hpp"
#include "net/udp/socket_options.hpp"
#include "net/xdp/errors.hpp"
#include "net/xdp/frame.hpp"

namespace uet::net::xdp {
namespace {

/// Sprayed packets spread over the queues, and so do these. Each queue needs enough to fill a NIC's ring, though.
constexpr unsigned kReceiveChunks = 4096;
constexpr unsigned kLeastReceiveChunks = 1024;
constexpr unsigned kSendChunks = 2048;
/// Endpoints take turns at sending on this many queues.
constexpr unsigned kMostSendQueues = 4;

void check_for_af_xdp() {
  const FileDescriptor probe{socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0)};
  if (probe.get() < 0 && errno == EPERM) throw Unsupported{"CAP_NET_RAW, to open an AF_XDP socket"};
  if (probe.get() < 0 && errno == EAFNOSUPPORT) throw Unsupported{"a kernel with CONFIG_XDP_SOCKETS"};
  check_errno(probe.get(), "AF_XDP socket");
}

}  // namespace

/// All that the endpoints of a process share on one interface. The registry's lock guards it.
class Device {
 public:
  Device(const Options& options, unsigned index)
      : counts_{query_queue_counts(options.interface)},
        send_queues_{std::min({counts_.receive, counts_.send, kMostSendQueues})},
        steering_{counts_.receive} {
    Routing routing{index};
    if (!routing.is_ethernet()) throw NoQueue{"it is not an Ethernet interface"};
    usual_frame_ = routing.mtu() + kEthernetHeaderSize;
    steering_.attach(index);
    for (unsigned queue = 0; queue < counts_.receive; ++queue) {
      queues_.emplace_back(QueuePlan{
          .interface = options.interface,
          .index = queue,
          .receive_chunks = std::max(kReceiveChunks / std::bit_ceil(counts_.receive), kLeastReceiveChunks),
          .send_chunks = queue < send_queues_ ? kSendChunks : 0,
          .try_zero_copy = steering_.is_native(),
          .try_multi_buffer = steering_.has_frags() && options.multi_buffer,
          .jumbo = usual_frame_ > kChunkPayload,
      });
    }
    next_hops_.emplace(std::move(routing));
  }

 private:
  friend Lease;

  /// A slot keeps its sockets for the next endpoint. Closing them would lose the chunks that are on their way in.
  unsigned prepare_free_slot() {
    unsigned slot = 0;
    while (slot < Steering::kSlots && taken_[slot]) ++slot;
    if (slot == Steering::kSlots) {
      throw NoQueue{std::to_string(Steering::kSlots) + " endpoints of this process have its queues already"};
    }
    std::deque<Socket>& sockets = sockets_[slot];
    while (sockets.size() < queues_.size()) sockets.emplace_back(queues_[sockets.size()]);
    for (const Socket& socket : sockets) {
      // In copy mode a frame counts against this until the device is done with it.
      setsockopt(socket.fd(), SOL_SOCKET, SO_SNDBUFFORCE, &kSendBuffer, sizeof kSendBuffer);
      steering_.add_socket(slot, socket.queue().plan().index, socket.fd());
    }
    return slot;
  }

  QueueCounts counts_;
  unsigned send_queues_;
  std::size_t usual_frame_ = 0;
  Steering steering_;
  std::deque<Queue> queues_;
  std::map<unsigned, std::deque<Socket>> sockets_;
  std::bitset<Steering::kSlots> taken_;
  std::optional<NextHops> next_hops_;
};

namespace {

struct DeviceRegistry {
  /// A forked child cannot use its parent's devices, and threads may be in different network namespaces.
  using Key = std::tuple<pid_t, ino_t, unsigned>;

  /// It is never destroyed, because endpoints may close while the process exits.
  static DeviceRegistry& instance() {
    static auto* const registry = new DeviceRegistry;
    // A child must not find it locked by a thread that it lacks.
    static constexpr auto kUnlock = [] { registry->mutex.unlock(); };
    [[maybe_unused]] static const int watched = pthread_atfork([] { registry->mutex.lock(); }, kUnlock, kUnlock);
    return *registry;
  }

  std::shared_ptr<Device> open(const Options& options) {
    const unsigned index = if_nametoindex(options.interface.c_str());
    if (index == 0) check_not_exhausted(errno, "if_nametoindex");
    if (index == 0) throw NoQueue{"it no longer exists"};
    struct stat network{};
    stat("/proc/thread-self/ns/net", &network);
    std::erase_if(devices, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<Device>& known = devices[{getpid(), network.st_ino, index}];
    std::shared_ptr<Device> device = known.lock();
    if (!device) {
      check_for_af_xdp();
      known = device = std::make_shared<Device>(options, index);
    }
    return device;
  }

  std::mutex mutex;
  std::map<Key, std::weak_ptr<Device>> devices;
};

}  // namespace

Lease::Lease(const Options& options, const Address& address) : address_{address} {
  const std::scoped_lock lock{DeviceRegistry::instance().mutex};
  std::shared_ptr<Device> device = DeviceRegistry::instance().open(options);
  slot_ = device->prepare_free_slot();
  for (Socket& socket : device->sockets_[slot_]) sockets_.push_back(&socket);
  sender_ = sockets_[slot_ % device->send_queues_];
  largest_frame_ = std::ranges::all_of(device->queues_, &Queue::is_multi_buffer) ? kLargestFrame : kChunkPayload;
  device->steering_.add_endpoint(address, slot_, largest_frame_);
  device->taken_.set(slot_);
  device_ = std::move(device);
}

Lease::~Lease() {
  const std::scoped_lock lock{DeviceRegistry::instance().mutex};
  device_->steering_.remove_endpoint(address_);
  sender_->flush();
  // The other endpoints need the chunks.
  std::array<std::byte, kLargestFrame> room;
  for (Socket* socket : sockets_) {
    while (socket->receive(room)) continue;
  }
  device_->taken_.reset(slot_);
  // Under the lock, or the next lease could find the interface still taken.
  device_.reset();
}

std::size_t Lease::usual_frame() const noexcept { return std::min(device_->usual_frame_, largest_frame_); }

const Steering& Lease::steering() const noexcept { return device_->steering_; }

NextHops& Lease::next_hops() const noexcept { return *device_->next_hops_; }

}  // namespace uet::net::xdp
