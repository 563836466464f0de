// xdp-loop: the speed of AF_XDP with no protocol on it, which is the ceiling of the provider's xdp datapath.
#include <cstring>

#include "bench/cpus.hpp"
#include "bench/program.hpp"
#include "net/netlink/discovery.hpp"
#include "net/xdp/device.hpp"
#include "net/xdp/frame.hpp"

namespace uet::bench {
namespace {

using LoopClock = std::chrono::steady_clock;

/// A lost frame is never sent again.
constexpr Duration kLongestSilence = 5s;
constexpr std::size_t kChunksPerKick = 32;
constexpr std::size_t kSmallPayload = 8;
/// As in uet-bench, a stream is copied from one such buffer and to another.
constexpr std::size_t kMessageSize = kMiB;

net::Interface find_interface(const std::string& name) {
  for (const net::Interface& interface : net::discover_interfaces()) {
    if (interface.name == name) return interface;
  }
  throw std::runtime_error{name + " has no address"};
}

/// One end. Each payload is copied to a frame and summed, and at the other end checked and copied out, as in the
/// provider.
class BareEnd {
 public:
  BareEnd(const net::Interface& interface, Channel& channel)
      : kernel_{net::open_udp({interface.ip}, std::make_shared<net::EntropyPorts>(interface.ip, 1, classes_))},
        addressing_{.source = kernel_->address()},
        headers_{net::xdp::headers_size(interface.ip)},
        lease_{{interface.name}, addressing_.source} {
    channel.send(addressing_.source);
    addressing_.destination = channel.receive<net::Address>();
    // A packet through the kernel has it resolve the neighbour.
    std::byte byte{};
    const iovec piece{&byte, 1};
    kernel_->send({.destination = addressing_.destination, .packet_size = 1, .size = 1, .pieces = {&piece, 1}});
    addressing_.hop = await([&] { return lease_.next_hops().find({interface.ip, addressing_.destination.ip}); });
  }

  std::size_t largest_payload() const noexcept { return lease_.usual_frame() - headers_; }

  void send(Bytes payload) {
    net::xdp::Socket& socket = lease_.sender();
    const net::xdp::Socket::Parts parts = await([&] {
      const auto room = socket.reserve(headers_ + payload.size());
      return room.empty() ? std::nullopt : std::optional{room};
    });
    const iovec piece{const_cast<std::byte*>(payload.data()), payload.size()};
    net::xdp::write_frame(addressing_, {&piece, 1}, {parts.data(), parts.size()});
    socket.commit();
    if (socket.unsent() >= kChunksPerKick) flush();
  }

  void flush() {
    while (!lease_.sender().flush()) continue;
  }

  std::size_t receive(MutableBytes room) {
    const Bytes frame = await([&] { return next_frame(); });
    const auto packet = net::xdp::parse_frame(frame, addressing_.source, classes_);
    if (!packet || packet->bytes.size() > room.size()) throw std::runtime_error{"a bad frame arrived"};
    std::memcpy(room.data(), packet->bytes.data(), packet->bytes.size());
    return packet->bytes.size();
  }

 private:
  /// Spins until `poll` gives a value.
  template <class Poll>
  static std::invoke_result_t<Poll>::value_type await(Poll poll) {
    constexpr unsigned kPollsPerClockRead = 1U << 16U;
    std::optional<Time> deadline;
    while (!deadline || LoopClock::now() < *deadline) {
      for (unsigned polls = 0; polls < kPollsPerClockRead; ++polls) {
        if (auto value = poll()) return *value;
      }
      if (!deadline) deadline = LoopClock::now() + kLongestSilence;
    }
    throw std::runtime_error{"the other end is out of reach, or a frame was lost"};
  }

  std::optional<Bytes> next_frame() noexcept {
    for (net::xdp::Socket* socket : lease_.sockets()) {
      if (const std::optional<Bytes> frame = socket->receive(joined_)) return frame;
    }
    return std::nullopt;
  }

  net::TrafficClasses classes_;
  std::unique_ptr<net::KernelDatapath> kernel_;
  net::xdp::Addressing addressing_;
  std::size_t headers_;
  net::xdp::Lease lease_;
  std::array<std::byte, net::xdp::kLargestFrame> joined_;
};

class BareLoop {
 public:
  explicit BareLoop(CLI::App& app) {
    app.description("Measures AF_XDP with no protocol: half a round trip of 8 bytes, and a stream of full frames.");
    app.add_option("-i,--interface", interface_, "The interface, on both hosts");
    app.add_option("-r,--rounds", rounds_, "Each figure is the median of this many")->check(CLI::Range(1, 1000));
    app.add_option("--round-trips", round_trips_, "In a round")->check(CLI::Range(1, 100'000'000));
    app.add_option("--mebibytes", messages_, "Streamed in a round")->check(CLI::Range(1, 1'000'000));
  }

  void run(Pair& pair) {
    const std::vector<int> cpus = allowed_cpus();
    pin_to(pair.is_leader() ? cpus.front() : cpus.back());
    BareEnd end{find_interface(interface_), pair.channel()};
    const double latency = median_seconds(pair, [&] { pair.is_leader() ? ping(end) : pong(end); });
    const double stream = median_seconds(pair, [&] { pair.is_leader() ? send_stream(end) : receive_stream(end); });
    if (!pair.is_leader()) return;
    std::cout << "latency, 8 B (us): " << latency * 1e6 / 2 / round_trips_ << '\n'
              << "bandwidth (GB/s): " << static_cast<double>(kMessageSize) * messages_ / stream / 1e9 << '\n';
  }

 private:
  double median_seconds(Pair& pair, auto round) const {
    std::vector<double> seconds;
    for (int each = 0; each < rounds_; ++each) {
      pair.channel().send(std::byte{});
      pair.channel().receive<std::byte>();
      const Time start = LoopClock::now();
      round();
      seconds.push_back(std::chrono::duration<double>{LoopClock::now() - start}.count());
    }
    std::ranges::sort(seconds);
    return seconds[seconds.size() / 2];
  }

  void send_small(BareEnd& end) {
    end.send(std::span{message_}.first(kSmallPayload));
    end.flush();
  }

  void ping(BareEnd& end) {
    for (int trip = 0; trip < round_trips_; ++trip) {
      send_small(end);
      end.receive(message_);
    }
  }

  void pong(BareEnd& end) {
    for (int trip = 0; trip < round_trips_; ++trip) {
      end.receive(message_);
      send_small(end);
    }
  }

  /// The receiver answers each message, and two may be unanswered. That keeps its ring from overflowing.
  void send_stream(BareEnd& end) {
    constexpr int kUnanswered = 2;
    for (int message = 0; message < messages_ + kUnanswered; ++message) {
      if (message >= kUnanswered) end.receive(message_);
      if (message >= messages_) continue;
      for (std::size_t offset = 0; offset < kMessageSize; offset += end.largest_payload()) {
        end.send(std::span{message_}.subspan(offset, std::min(end.largest_payload(), kMessageSize - offset)));
      }
      end.flush();
    }
  }

  void receive_stream(BareEnd& end) {
    for (int message = 0; message < messages_; ++message) {
      for (MutableBytes room = message_; !room.empty();) room = room.subspan(end.receive(room));
      send_small(end);
    }
  }

  std::string interface_ = "eth0";
  int rounds_ = 5;
  int round_trips_ = 20'000;
  int messages_ = 100;
  std::vector<std::byte> message_ = std::vector<std::byte>(kMessageSize, std::byte{1});
};

}  // namespace
}  // namespace uet::bench

int main(int argc, char** argv) { return uet::bench::run_as_pair<uet::bench::BareLoop>(argc, argv); }
