#include "net/xdp/xdp_datapath.hpp"

#include <utility>

#include "net/xdp/device.hpp"
#include "net/xdp/errors.hpp"
#include "net/xdp/frame.hpp"

namespace uet::net::xdp {
namespace {

/// Reading the rings is free, but a look at the UDP socket is a system call. An idle one gets a look this often.
constexpr Duration kIdleLookInterval = 20us;
/// It gets every look for this long after it has carried a packet.
constexpr Duration kBusyAfterUse = 1ms;
/// The rings and the UDP socket take turns of this many packets, when both have them.
constexpr unsigned kTurn = 32;
/// Committed chunks wait for no more than this many others.
constexpr std::size_t kChunksPerFlush = 32;
/// A request up to this size is most often alone and awaited, so it leaves ahead of the caller's bookkeeping.
constexpr std::size_t kUrgentSize = 512;

class XdpDatapath final : public Datapath {
 public:
  /// Takes `kernel` only if it does not throw.
  XdpDatapath(std::unique_ptr<KernelDatapath>& kernel, const Options& options)
      : address_{kernel->address()},
        classes_{kernel->classes()},
        headers_size_{headers_size(address_.ip)},
        lease_{options, address_},
        sender_{lease_.sender()},
        next_hops_{lease_.next_hops()},
        passed_{lease_.passed()},
        wait_fds_{kernel->wait_fds().begin(), kernel->wait_fds().end()},
        earlier_receive_drops_{receive_drops()},
        earlier_send_drops_{sender_.send_drops()} {
    for (const Socket* socket : lease_.sockets()) wait_fds_.push_back(socket->fd());
    for (unsigned entropy = 0; entropy < kernel->entropy_count(); ++entropy) {
      source_ports_.push_back(kernel->source_port(static_cast<Entropy>(entropy)));
    }
    kernel->lend_ports();
    kernel_ = std::move(kernel);
  }

  void send(const Burst& burst) noexcept override {
    const std::optional<Hop>& hop = hop_to(burst.destination.ip);
    if (!hop || std::min(burst.packet_size, burst.size) > largest_payload(hop->mtu)) return send_by_kernel(burst);
    const Addressing addressing{*hop,
                                {address_.ip, source_ports_[std::to_underlying(burst.entropy)]},
                                burst.destination,
                                classes_.byte_for(burst.traffic_class)};
    for_each_packet(burst, [&](std::span<const iovec> pieces) { send_frame(addressing, pieces); });
    const bool first = !std::exchange(gathering_, true);
    if (first && burst.size <= kUrgentSize && burst.traffic_class == TrafficClass::kData) sender_.flush();
  }

  bool flush() noexcept override {
    gathering_ = false;
    return sender_.flush();
  }

  std::size_t max_packet_size(const Address& destination) noexcept override {
    const std::size_t by_kernel = kernel_->max_packet_size(destination);
    const IpPair pair{address_.ip, destination.ip};
    const std::optional<Hop> hop = next_hops_.prepare(pair);
    if (hop && hop->mtu + kEthernetHeaderSize != by_kernel + headers_size_) next_hops_.look_up_again(pair);
    return std::min(by_kernel, lease_.largest_frame() - headers_size_);
  }

  /// Our frames have the source ports of the kernel's sockets, so the errors that they draw go there.
  Refusals refusals(const Address& destination) noexcept override { return kernel_->refusals(destination); }

  std::uint16_t source_port(Entropy entropy) const override { return source_ports_[std::to_underlying(entropy)]; }
  unsigned entropy_count() const noexcept override { return static_cast<unsigned>(source_ports_.size()); }
  bool sprays_each_packet() const noexcept override { return true; }

  std::optional<Batch> receive(Time now) noexcept override {
    note_kernel_use(now);
    if (ring_turn_ > 0) {
      if (const std::optional<Batch> batch = receive_from_rings()) return --ring_turn_, batch;
      return receive_from_kernel(now);
    }
    const std::optional<Batch> batch = receive_from_kernel(now);
    return batch ? batch : receive_from_rings();
  }

  Duration waited() const noexcept override {
    if (last_frame_ == nullptr) return kernel_->waited();
    return std::max(Duration{}, std::chrono::steady_clock::now() - Steering::arrival_of(last_frame_));
  }

  Address address() const noexcept override { return address_; }
  std::span<const int> wait_fds() const noexcept override { return wait_fds_; }
  bool hears_trims() const noexcept override { return classes_.trimming; }

  /// Of one queue, since nothing promises that packets spread.
  std::size_t receive_capacity() const noexcept override {
    const std::size_t chunks_per_frame = (lease_.usual_frame() + kChunkPayload - 1) / kChunkPayload;
    return sender_.queue().plan().ring_chunks() / chunks_per_frame * (lease_.usual_frame() - headers_size_);
  }

  double backlog() const noexcept override {
    std::size_t chunks = 0;
    for (const Socket* socket : lease_.sockets()) chunks = std::max(chunks, socket->backlog());
    const double share = static_cast<double>(chunks) / sender_.queue().plan().ring_chunks();
    return kernel_run_ > 0 ? std::max(share, kernel_->backlog()) : share;
  }

  void report(Counters& counters) const noexcept override {
    kernel_->report(counters);
    counters.tx_errors += sender_.send_drops() - earlier_send_drops_;
    counters.tx_xdp_packets = sent_;
    counters.rx_xdp_packets = received_;
    counters.rx_xdp_dropped = receive_drops() - earlier_receive_drops_ + not_for_us_;
    counters.rx_bad_checksums = bad_checksums_;
    counters.xdp_queues = lease_.sockets().size();
    counters.xdp_zero_copy_queues = zero_copy_queues();
  }

  std::string describe() const {
    return std::string{lease_.steering().is_native() ? "native" : "generic"} + " XDP, " +
           std::to_string(zero_copy_queues()) + " of " + std::to_string(lease_.sockets().size()) +
           " queues in zero-copy mode and the rest in copy mode, frames of up to " +
           std::to_string(lease_.largest_frame()) + " bytes";
  }

 private:
  std::size_t largest_payload(std::size_t mtu) const noexcept {
    return std::min(mtu + kEthernetHeaderSize, lease_.largest_frame()) - headers_size_;
  }

  const std::optional<Hop>& hop_to(const Ip& destination) noexcept {
    const std::uint64_t generation = next_hops_.generation();
    if (generation != last_hop_.generation || destination != last_hop_.destination) {
      last_hop_ = {generation, destination, next_hops_.find({address_.ip, destination})};
    }
    return last_hop_.hop;
  }

  void send_frame(const Addressing& addressing, std::span<const iovec> pieces) noexcept {
    const Socket::Parts room = sender_.reserve(headers_size_ + size_of(pieces));
    if (room.empty()) return;
    write_frame(addressing, pieces, {room.data(), room.size()});
    sender_.commit();
    ++sent_;
    if (sender_.unsent() >= kChunksPerFlush) sender_.flush();
  }

  void send_by_kernel(const Burst& burst) noexcept {
    // It must not overtake those in the ring.
    sender_.flush();
    kernel_->send(burst);
    sent_by_kernel_ = true;
  }

  void note_kernel_use(Time now) noexcept {
    const std::uint64_t passed = passed_.load(std::memory_order_relaxed);
    if (passed == last_passed_ && !sent_by_kernel_) return;
    // A sender starts with the kernel and then changes to AF_XDP, so what was passed is older than what follows it.
    if (passed != last_passed_ && kernel_run_ == 0) ring_turn_ = 0;
    last_passed_ = passed;
    sent_by_kernel_ = false;
    kernel_busy_until_ = now + kBusyAfterUse;
  }

  std::optional<Batch> receive_from_kernel(Time now) noexcept {
    std::optional<Batch> batch;
    if (now < kernel_busy_until_ || now >= next_kernel_look_) {
      next_kernel_look_ = now + kIdleLookInterval;
      batch = kernel_->receive(now);
    }
    kernel_run_ = batch ? kernel_run_ + 1 : 0;
    if (kernel_run_ % kTurn == 0) ring_turn_ = kTurn;
    if (batch) {
      kernel_busy_until_ = now + kBusyAfterUse;
      last_frame_ = nullptr;
    }
    return batch;
  }

  /// Takes the queues in turn. A flood of bad frames cannot hold it for long.
  std::optional<Batch> receive_from_rings() noexcept {
    const std::span sockets = lease_.sockets();
    for (std::size_t empty = 0, bad = 0; empty < sockets.size() && bad < kTurn;) {
      if (++next_socket_ >= sockets.size()) next_socket_ = 0;
      const std::optional<Bytes> frame = sockets[next_socket_]->receive(joined_);
      if (!frame) {
        ++empty;
        continue;
      }
      const std::expected<Packet, Fault> packet = parse_frame(*frame, address_, classes_);
      if (packet) {
        ++received_;
        last_frame_ = frame->data();
        return Batch{*packet, packet->bytes.size()};
      }
      ++(packet.error() == Fault::kBadChecksum ? bad_checksums_ : not_for_us_);
      ++bad;
      empty = 0;
    }
    return std::nullopt;
  }

  std::uint64_t receive_drops() const noexcept {
    std::uint64_t drops = 0;
    for (const Socket* socket : lease_.sockets()) drops += socket->receive_drops();
    return drops;
  }

  std::size_t zero_copy_queues() const noexcept {
    return std::ranges::count_if(lease_.sockets(), [](const Socket* socket) { return socket->queue().is_zero_copy(); });
  }

  Address address_;
  TrafficClasses classes_;
  std::size_t headers_size_;
  /// Before the lease, so that the port is ours for as long as it is steered.
  std::unique_ptr<KernelDatapath> kernel_;
  Lease lease_;
  Socket& sender_;
  NextHops& next_hops_;
  const std::atomic<std::uint64_t>& passed_;
  std::vector<int> wait_fds_;
  /// Those of the kernel's sockets, so that an entropy value means one path either way, and no other program can get
  /// what is sent back to it.
  std::vector<std::uint16_t> source_ports_;
  struct {
    std::uint64_t generation = 0;
    Ip destination;
    std::optional<Hop> hop;
  } last_hop_;
  /// Something was sent since the last `flush`.
  bool gathering_ = false;

  std::size_t next_socket_ = 0;
  /// The packets that the rings may give before the kernel is asked, and those that it has given since it had none.
  unsigned ring_turn_ = 0;
  std::uint64_t kernel_run_ = 0;
  std::uint64_t last_passed_ = 0;
  bool sent_by_kernel_ = false;
  Time kernel_busy_until_;
  Time next_kernel_look_;
  /// Null if the last batch came from the kernel.
  const std::byte* last_frame_ = nullptr;

  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
  std::uint64_t bad_checksums_ = 0;
  std::uint64_t not_for_us_ = 0;
  /// The sockets may have served other endpoints.
  std::uint64_t earlier_receive_drops_;
  std::uint64_t earlier_send_drops_;
  std::array<std::byte, kLargestFrame> joined_;
};

}  // namespace

Opened open(std::unique_ptr<KernelDatapath> kernel, const Options& options) {
  try {
    auto datapath = std::make_unique<XdpDatapath>(kernel, options);
    std::string mode = datapath->describe();
    return {std::move(datapath), true, std::move(mode)};
  } catch (const NoQueue& reason) {
    return {std::move(kernel), false, reason.what()};
  }
}

}  // namespace uet::net::xdp
