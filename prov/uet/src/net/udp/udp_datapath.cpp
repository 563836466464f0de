#include "net/udp/udp_datapath.hpp"

#include <linux/sock_diag.h>
#include <poll.h>
#include <tsl/robin_set.h>

#include <ranges>
#include <utility>

#include "net/udp/trim_tap.hpp"
#include "util/memory.hpp"

namespace uet::net {
namespace {

constexpr std::size_t kEthernetMtu = 1500;
/// The kernel starts each copy so slowly that packets up to this size are quicker joined here first.
constexpr std::size_t kJoinLimit = 2 * kKiB;
/// The listening one and the quickest one.
constexpr unsigned kOwnSockets = 2;
/// The shared ports stay open to errors about a peer for longer than any round trip, so the quickest one need not.
constexpr Duration kSharedPatience = 100ms;
constexpr Duration kQuickestPatience = 100us;

class UdpDatapath final : public KernelDatapath {
 public:
  UdpDatapath(const Address& local, std::shared_ptr<const EntropyPorts> ports)
      : family_{family_of(local.ip)},
        ports_{std::move(ports)},
        classes_{ports_->classes()},
        socket_{open_socket(local, kReceiveBuffer, classes_)},
        quickest_{local.ip, classes_, kQuickestPatience} {
    set_option(socket_, SOL_UDP, UDP_GRO, 1);
    set_option(socket_, family_.level, family_.receive_traffic_class, 1);
    address_ = bound_address(socket_);
    for (unsigned entropy = 0; entropy < entropy_count(); ++entropy) {
      all_sockets_.push_back({.fd = socket_for(static_cast<Entropy>(entropy)).get()});
    }
    if (classes_.trimming) listen_for_trims();
    waited();  // The first question has the kernel stamp what follows.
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
    note_send_error(burst.destination);
  }

  void send_volley(std::span<const Burst> bursts) noexcept override {
    const Burst& first = bursts.front();
    std::size_t sent = 0;
    if (!unsegmentable_.contains(first.destination)) {
      sent = with_socket_for(first, [&](const FileDescriptor& socket, bool connected) {
        return send_together(socket, connected, bursts);
      });
    }
    // These meet the error again, if there was one.
    for (const Burst& burst : bursts.subspan(sent)) send(burst);
  }

  Refusals refusals(const Address& destination) noexcept override {
    collect_errors();
    return ports_->refusals().find(destination);
  }

  std::size_t max_packet_size(const Address& destination) noexcept override {
    return quickest_.route_mtu(destination).value_or(kEthernetMtu) - family_.header_size;
  }

  unsigned entropy_count() const noexcept override { return kOwnSockets + static_cast<unsigned>(ports_->size()); }

  bool sprays_each_packet() const noexcept override { return false; }

  std::uint16_t source_port(Entropy entropy) const override { return bound_address(socket_for(entropy)).port; }
  const TrafficClasses& classes() const noexcept override { return classes_; }

  void lend_ports() noexcept override {
    for (unsigned entropy = 1; entropy < entropy_count(); ++entropy)
      port_for(static_cast<Entropy>(entropy)).stop_following();
  }

  bool flush() noexcept override { return true; }

  std::optional<Batch> receive(Time /*now*/) noexcept override {
    if (!trims_) return receive_whole();
    // They take turns, so that neither starves the other.
    tap_is_next_ = !tap_is_next_;
    std::optional<Batch> batch = tap_is_next_ ? receive_trimmed() : receive_whole();
    if (!batch) batch = tap_is_next_ ? receive_whole() : receive_trimmed();
    last_was_trimmed_ = batch && batch->whole.trim != Trim::kNone;
    return batch;
  }

  Duration waited() const noexcept override { return last_was_trimmed_ ? Duration{} : age_of_last_read(socket_.get()); }

  Address address() const noexcept override { return address_; }
  std::span<const int> wait_fds() const noexcept override { return wait_fds_; }
  bool hears_trims() const noexcept override { return trims_.has_value(); }

  /// The kernel reports twice what was set, the second half being for its own overhead.
  std::size_t receive_capacity() const noexcept override {
    return get_option(socket_, SOL_SOCKET, SO_RCVBUF).value_or(0) / 2;
  }

  double backlog() const noexcept override {
    const auto memory = get_option<std::array<std::uint32_t, SK_MEMINFO_RCVBUF + 1>>(socket_, SOL_SOCKET, SO_MEMINFO);
    return memory ? std::min(1.0, static_cast<double>((*memory)[SK_MEMINFO_RMEM_ALLOC]) / (*memory)[SK_MEMINFO_RCVBUF])
                  : 0;
  }

  void report(Counters& counters) const noexcept override {
    collect_errors();
    counters.icmp_errors = ports_->refusals().icmp_errors();
    counters.tx_errors = send_errors_;
    const auto memory = get_option<std::array<std::uint32_t, SK_MEMINFO_DROPS + 1>>(socket_, SOL_SOCKET, SO_MEMINFO);
    counters.rx_socket_drops = memory ? memory->back() : 0;
    counters.tx_gso_refusals = gso_refusals_;
  }

 private:
  void listen_for_trims() {
    try {
      wait_fds_.push_back(trims_.emplace(address_, classes_).fd());
    } catch (const std::system_error& error) {
      // Without the privilege a trim is a loss like any other.
      if (error.code() != std::errc::operation_not_permitted) throw;
    }
  }

  void collect_errors() const noexcept {
    const timespec at_once{};
    if (syscall(SYS_ppoll, all_sockets_.data(), all_sockets_.size(), &at_once, nullptr, 0) <= 0) return;
    for (const pollfd& socket : all_sockets_) {
      if (socket.revents != 0) ports_->refusals().collect(socket.fd);
    }
  }

  /// An ICMP error fails the next call on its socket, whatever that call is for. So `call` gets a second try.
  auto past_errors(const FileDescriptor& socket, auto call) noexcept {
    for (int attempt = 0;; ++attempt) {
      auto result = call();
      if (result || errno == EAGAIN) return result;
      const int cause = errno;
      ports_->refusals().collect(socket.get());
      errno = cause;
      if (attempt > 0) return result;
    }
  }

  void note_send_error(const Address& destination) noexcept {
    ++send_errors_;
    if (errno != EAGAIN && errno != ENOMEM && errno != EMSGSIZE) ports_->refusals().add_local(destination);
  }

  std::optional<Batch> receive_whole() noexcept {
    while (const auto datagram = past_errors(socket_, [&] { return receive_datagram(socket_, buffer_); })) {
      const Trim trim = classes_.trim_of(datagram->traffic_class);
      // One that a switch has given a correct length reaches the tap too.
      if (trim != Trim::kNone && trims_) continue;
      return Batch{{datagram->source, datagram->bytes, TrafficClasses::is_marked(datagram->traffic_class), trim},
                   datagram->segment_size};
    }
    return std::nullopt;
  }

  std::optional<Batch> receive_trimmed() noexcept {
    const std::optional<Packet> packet = trims_->receive();
    return packet ? std::optional{Batch{*packet, packet->bytes.size()}} : std::nullopt;
  }

  /// Not for the listening port.
  SourcePort& port_for(Entropy entropy) const noexcept {
    return entropy == Entropy::kQuickest ? quickest_ : (*ports_)[std::to_underlying(entropy) - kOwnSockets];
  }

  const FileDescriptor& socket_for(Entropy entropy) const noexcept {
    return entropy == Entropy::kListeningPort ? socket_ : port_for(entropy).socket();
  }

  /// Calls `send(socket, connected)`.
  std::size_t with_socket_for(const Burst& burst, auto send) noexcept {
    if (burst.entropy == Entropy::kListeningPort) return send(socket_, false);
    SourcePort& port = port_for(burst.entropy);
    return port.send_to(burst.destination, [&](bool connected) { return send(port.socket(), connected); });
  }

  bool send_pieces(const Burst& burst, std::span<const iovec> pieces, bool segmented) noexcept {
    return with_socket_for(burst, [&](const FileDescriptor& socket, bool connected) {
             // ENOBUFS is a drop in this host's queue, which is a loss like one in any other.
             return past_errors(
                 socket, [&] { return send_on(socket, connected, burst, pieces, segmented) || errno == ENOBUFS; });
           }) != 0;
  }

  /// Without the pieces. It points into `destination` and `control`.
  msghdr message_for(const Burst& burst, bool segmented, SocketAddress* destination,
                     ControlMessages& control) const noexcept {
    msghdr message{};
    if (destination != nullptr) message = {.msg_name = destination->get(), .msg_namelen = destination->size()};
    if (segmented) control.add_to(message, SOL_UDP, UDP_SEGMENT, static_cast<std::uint16_t>(burst.packet_size));
    const std::uint8_t traffic_class = classes_.byte_for(burst.traffic_class);
    if (traffic_class != classes_.byte_for(TrafficClass::kData)) {
      control.add_to(message, family_.level, family_.traffic_class, int{traffic_class});
    }
    return message;
  }

  static msghdr with_pieces(msghdr message, std::span<const iovec> pieces) noexcept {
    message.msg_iov = const_cast<iovec*>(pieces.data());
    message.msg_iovlen = pieces.size();
    return message;
  }

  /// Returns how many the kernel took.
  std::size_t send_together(const FileDescriptor& socket, bool connected, std::span<const Burst> bursts) noexcept {
    SocketAddress destination{bursts.front().destination};
    ControlMessages control{};
    const msghdr common = message_for(bursts.front(), true, connected ? nullptr : &destination, control);
    boost::container::static_vector<mmsghdr, kMaxVolleyBursts> messages;
    std::array<iovec, kMaxVolleyBursts> joined;
    for (const auto [index, burst] : std::views::enumerate(bursts)) {
      messages.push_back(
          {.msg_hdr = with_pieces(common, quickest_form(burst, burst.pieces, joined[index], rooms_[index]))});
    }
    return std::max(0L, syscall(SYS_sendmmsg, socket.get(), messages.data(), messages.size(), 0));
  }

  bool send_on(const FileDescriptor& socket, bool connected, const Burst& burst, std::span<const iovec> pieces,
               bool segmented) noexcept {
    SocketAddress destination{burst.destination};
    iovec joined;
    pieces = quickest_form(burst, pieces, joined, rooms_.front());
    ControlMessages control{};
    const msghdr message =
        with_pieces(message_for(burst, segmented, connected ? nullptr : &destination, control), pieces);
    if (message.msg_controllen == 0 && pieces.size() == 1) {
      return syscall(SYS_sendto, socket.get(), pieces[0].iov_base, pieces[0].iov_len, 0, message.msg_name,
                     std::size_t{message.msg_namelen}) >= 0;
    }
    return syscall(SYS_sendmsg, socket.get(), &message, 0) >= 0;
  }

  static std::span<const iovec> quickest_form(const Burst& burst, std::span<const iovec> pieces, iovec& joined,
                                              MutableBytes room) noexcept {
    if (burst.packet_size > kJoinLimit || pieces.size() == 1) return pieces;
    joined = join(pieces, room);
    return {&joined, 1};
  }

  static iovec join(std::span<const iovec> pieces, MutableBytes room) noexcept {
    const auto end_of = [](const iovec& piece) { return static_cast<std::byte*>(piece.iov_base) + piece.iov_len; };
    if (std::ranges::adjacent_find(pieces, [&](const iovec& a, const iovec& b) { return end_of(a) != b.iov_base; }) ==
        pieces.end()) {
      auto* const start = static_cast<std::byte*>(pieces.front().iov_base);
      return {start, static_cast<std::size_t>(end_of(pieces.back()) - start)};
    }
    std::size_t size = 0;
    for (const iovec& piece : pieces) {
      std::memcpy(&room[size], piece.iov_base, piece.iov_len);
      size += piece.iov_len;
    }
    return {room.data(), size};
  }

  void send_one_by_one(const Burst& burst) noexcept {
    for_each_packet(burst, [&](std::span<const iovec> pieces) {
      if (!send_pieces(burst, pieces, false)) note_send_error(burst.destination);
    });
  }

  void remember_unsegmentable(const Address& destination) noexcept {
    // Without the memory, the next burst finds out again.
    std::ignore = with_memory([&] { unsegmentable_.insert(destination); });
  }

  const Family& family_;
  std::shared_ptr<const EntropyPorts> ports_;
  TrafficClasses classes_;
  FileDescriptor socket_;
  mutable SourcePort quickest_;
  std::optional<TrimTap> trims_;
  std::vector<int> wait_fds_{socket_.get()};
  mutable std::vector<pollfd> all_sockets_;
  bool tap_is_next_ = false;
  bool last_was_trimmed_ = false;
  Address address_;
  tsl::robin_set<Address, KeyHash> unsegmentable_;
  std::uint64_t send_errors_ = 0;
  std::uint64_t gso_refusals_ = 0;
  /// One buffer, which stays in the cache between the kernel's copy and ours.
  std::array<std::byte, 64 * kKiB> buffer_;
  std::array<std::array<std::byte, kMaxBurstBytes>, kMaxVolleyBursts> rooms_;
};

}  // namespace

EntropyPorts::EntropyPorts(const Ip& ip, unsigned count, const TrafficClasses& classes) : classes_{classes} {
  while (ports_.size() + 1 < count) ports_.push_back(std::make_unique<SourcePort>(ip, classes, kSharedPatience));
  // Each connect draws a new IPv6 flow label, and where routers hash that, an entropy value would change its path.
  if (!ip.is_v4()) std::ranges::for_each(ports_, &SourcePort::stop_following);
}

std::unique_ptr<KernelDatapath> open_udp(const Address& local, std::shared_ptr<const EntropyPorts> ports) {
  return std::make_unique<UdpDatapath>(local, std::move(ports));
}

}  // namespace uet::net
