// Two live cores, and a network that does with their packets what the input says.
#include "fuzz/endpoint.hpp"
#include "test/tss/seeded_keys.hpp"

namespace uet::fuzz {
namespace {

core::Config take_config(Input& input) {
  using core::Delivery;
  return {.delivery = input.PickValueInArray(
              {Delivery::kSprayed, Delivery::kSprayed, Delivery::kSinglePath, Delivery::kDatagram}),
          .ordered = !input.ConsumeBool(),
          .after_write_order = input.ConsumeBool(),
          .send_queue_size = 16,
          .unexpected_bytes = input.PickValueInArray<std::size_t>({kMiB, 0}),
          .unexpected_messages = input.PickValueInArray<std::size_t>({1000, 2}),
          .held_bytes = input.PickValueInArray<std::size_t>({kMiB, 2 * kKiB}),
          .congestion{.algorithm =
                          input.PickValueInArray({cc::Algorithm::kNscc, cc::Algorithm::kRccc, cc::Algorithm::kBoth})},
          .peer_timeout = 2s,
          .linger = 100ms,
          .security{.crc = input.ConsumeIntegralInRange(0, 15) == 15, .rekey_packets = 64}};
}

class Exchange {
 public:
  Exchange(Input& input, const core::Config& config)
      : input_{input},
        keyed_{config.security.keys != nullptr},
        endpoints_{{{{net::Ip::v4({192, 0, 2, 1}), 100}, config, keyed_, wire_},
                    {{net::Ip::v4({192, 0, 2, 2}), 200}, config, keyed_, wire_}}} {}

  /// Whatever has happened, both endpoints can then close, and keep nothing.
  void run() {
    while (input_.remaining_bytes() > 0) step();
    for (Endpoint& endpoint : endpoints_) endpoint.begin_close(now_);
    const auto closed = [](Endpoint& endpoint) { return endpoint.engine().closed(); };
    for (int turns = 0; !std::ranges::all_of(endpoints_, closed); ++turns) {
      require(turns < kMostTurnsToClose);
      deliver_all();
      pass(std::min<Duration>(turns * 100us, 50ms));
    }
    for (Endpoint& endpoint : endpoints_) {
      const Counters& counters = endpoint.engine().counters();
      require(counters.open_pdcs + counters.active_peers + counters.held_bytes == 0);
    }
  }

 private:
  static constexpr int kMostTurnsToClose = 2000;

  void step() {
    const auto choice = input_.ConsumeIntegralInRange(0, 63);
    Endpoint& endpoint = endpoints_[choice % 2];
    if (choice < 16) return endpoint.act(input_, endpoints_[1 - choice % 2].address(), now_);
    if (choice < 24) return deliver_all();
    if (choice < 32) return pass(input_.PickValueInArray<Duration>({1us, 100us, 2ms, 20ms, 1100ms, 31s}));
    if (choice < 58) return meddle();
    if (choice < 60) return invent(endpoint);
    if (choice < 62) return endpoint.restart();
    endpoint.begin_close(now_);
  }

  void pass(Duration time) {
    now_ += time;
    for (Endpoint& endpoint : endpoints_) {
      endpoint.engine().on_poll();
      endpoint.engine().advance(now_);
    }
  }

  void deliver_all() {
    for (const Datagram& datagram : std::exchange(wire_, {})) deliver(datagram, true);
    pass(1us);
  }

  /// Loses, reorders, repeats, trims or changes one packet. Changing a real one reaches deeper than inventing one.
  void meddle() {
    if (wire_.empty()) return;
    const auto chosen = wire_.begin() + input_.ConsumeIntegralInRange<std::ptrdiff_t>(0, std::ssize(wire_) - 1);
    const Datagram original = *chosen;  // NOLINT(performance-unnecessary-copy-initialization): it may be erased.
    Datagram datagram = original;
    Buffer& bytes = datagram.bytes;
    if (input_.ConsumeBool()) wire_.erase(chosen);
    switch (input_.ConsumeIntegralInRange(0, 7)) {
      case 0:
        return;
      case 1:
        bytes.resize(std::min<std::size_t>(bytes.size(), input_.ConsumeIntegral<std::uint8_t>()));
        return deliver(datagram, false, net::Trim::kInFabric);
      case 2:
        bytes.resize(input_.ConsumeIntegralInRange<std::size_t>(0, 2 * bytes.size()));
        break;
      case 3:
        std::swap(datagram.source.ip, datagram.destination.ip);
        datagram.destination.port =
            endpoints_[endpoints_[0].address().ip == datagram.destination.ip ? 0 : 1].address().port;
        return deliver(datagram, false);
      default:
        change(bytes);
    }
    deliver(datagram, bytes == original.bytes);
  }

  /// Near either end, where the headers and the trailers are.
  void change(Buffer& bytes) {
    for (int count = input_.ConsumeIntegralInRange(0, 4); count > 0; --count) {
      const std::size_t place = (bytes.size() * 32 + input_.ConsumeIntegralInRange(-32, 159)) % bytes.size();
      bytes[place] ^= std::byte{input_.ConsumeIntegral<std::uint8_t>()};
    }
  }

  void invent(const Endpoint& to) {
    const net::Address& from = endpoints_[input_.ConsumeBool() ? 1 : 0].address();
    deliver({from, to.address(), input_.ConsumeBytes<std::byte>(input_.ConsumeIntegral<std::uint8_t>())}, false);
  }

  void deliver(const Datagram& datagram, bool genuine, net::Trim trim = net::Trim::kNone) {
    for (Endpoint& endpoint : endpoints_) {
      core::Engine& engine = endpoint.engine();
      if (endpoint.address() != datagram.destination || engine.closed()) continue;
      const std::uint64_t seen = engine.counters().rx_packets;
      const Buffer exact = datagram.bytes;  // It has no spare room for an overrun to hide in.
      engine.on_packet({.source = datagram.source, .bytes = exact, .trim = trim}, now_);
      require(!keyed_ || genuine || engine.counters().rx_packets == seen);
    }
  }

  Input& input_;
  bool keyed_;
  Time now_{1h};
  std::deque<Datagram> wire_;
  std::array<Endpoint, 2> endpoints_;
};

}  // namespace

void run_plain_cores(Input& input) { Exchange{input, take_config(input)}.run(); }

void run_keyed_cores(Input& input) {
  core::Config config = take_config(input);
  config.security.keys = std::make_shared<test::SeededKeys>(1);
  Exchange{input, config}.run();
}

}  // namespace uet::fuzz
