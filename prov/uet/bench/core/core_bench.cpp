// uet-core-bench: what the protocol alone costs at each end, with no system call and in virtual time.
#include <benchmark/benchmark.h>

#include <iostream>

#include "bench/core/core_end.hpp"

namespace uet::bench {
namespace {

constexpr Duration kTurnTime = 10us;

struct CoreWork {
  const char* name;
  std::size_t mtu;
  std::size_t message_size;
  /// Posted before the sender waits for them to arrive.
  std::size_t window;
  bool writes = false;
  bool is_answered = false;
  /// Its figures are for a packet, not for a message.
  bool is_bulk() const noexcept { return message_size > mtu; }
};

constexpr std::array kCoreWork{
    CoreWork{"small-messages", 9000, 8, 512},         CoreWork{"small-writes", 9000, 8, 512, true},
    CoreWork{"full-packets/1500", 1500, kMiB, 1},     CoreWork{"full-packets/9000", 9000, kMiB, 1},
    CoreWork{"round-trips", 9000, 8, 1, false, true},
};

class CorePair {
 public:
  explicit CorePair(const CoreWork& work)
      : work_{work}, sender_{1, work.mtu - net::kIpv4AndUdpSize}, receiver_{2, work.mtu - net::kIpv4AndUdpSize} {
    const iovec memory = receiver_.payload(work.message_size);
    receiver_.engine.regions().add({.memory = {&memory, 1}, .writable = true});
  }

  void run_window() {
    const std::uint64_t goal = arrived() + work_.window;
    timed(receiver_time_, [&] { receiver_prepares(); });
    timed(sender_time_, [&] { sender_posts(); });
    while (arrived() < goal && failures() == 0) {
      timed(receiver_time_, [&] { receiver_turn(); });
      timed(sender_time_, [&] { sender_turn(); });
    }
  }

  void report(benchmark::State& state) const {
    const Counters& counters = sender_.engine.counters();
    if (failures() + counters.retransmits > 0) return state.SkipWithError("the cores lost something");
    const auto items = static_cast<double>(work_.is_bulk() ? counters.tx_packets : arrived());
    state.counters["items"] = items;
    state.counters["sender_ns"] = static_cast<double>(sender_time_.count()) / items;
    state.counters["receiver_ns"] = static_cast<double>(receiver_time_.count()) / items;
    state.SetItemsProcessed(static_cast<std::int64_t>(items));
  }

 private:
  std::uint64_t arrived() const noexcept { return work_.writes ? receiver_.accesses : received_; }
  std::uint64_t failures() const noexcept { return sender_.failures + receiver_.failures; }

  static void timed(Duration& total, auto work) {
    const Time start = std::chrono::steady_clock::now();
    work();
    total += std::chrono::steady_clock::now() - start;
  }

  /// A large message meets an empty buffer, which leaves out the copy.
  void post_receive(CoreEnd& end) const {
    const iovec buffer = end.payload(work_.is_bulk() ? 0 : work_.message_size);
    const ses::ReceiveRequest request{.buffers = {&buffer, 1}, .tagged = true};
    end.failures += end.engine.receive(0, [&](ses::Inbox& inbox) { inbox.receive(request); }) ? 1 : 0;
  }

  void post_send(CoreEnd& from, const CoreEnd& to) const {
    const iovec buffer = from.payload(work_.message_size);
    const std::span buffers{&buffer, 1};
    const bool accepted =
        work_.writes
            ? from.engine.send(ses::AccessRequest{.to = to.address, .source = buffers, .length = buffer.iov_len}, now_)
            : from.engine.send(ses::SendRequest{.to = to.address, .buffers = buffers, .tagged = true}, now_);
    from.failures += accepted ? 0 : 1;
  }

  /// As a poll does.
  void progress(CoreEnd& end) const {
    end.engine.on_poll();
    if (!work_.is_answered || !end.engine.can_wait(now_)) end.engine.advance(now_);
  }

  // The instruction counts go by the names of these four.
  [[gnu::noinline]] void receiver_prepares() {
    for (std::size_t message = 0; message < work_.window && !work_.writes; ++message) post_receive(receiver_);
  }

  [[gnu::noinline]] void sender_posts() {
    for (std::size_t message = 0; message < work_.window; ++message) post_send(sender_, receiver_);
    if (work_.is_answered) return post_receive(sender_);
    progress(sender_);
  }

  [[gnu::noinline]] void receiver_turn() {
    now_ += kTurnTime;
    const std::uint64_t before = receiver_.completions;
    receiver_.hear(sender_, now_);
    received_ += receiver_.completions - before;
    progress(receiver_);
    if (work_.is_answered) post_send(receiver_, sender_);
  }

  [[gnu::noinline]] void sender_turn() {
    now_ += kTurnTime;
    sender_.hear(receiver_, now_);
    progress(sender_);
  }

  CoreWork work_;
  CoreEnd sender_;
  CoreEnd receiver_;
  Time now_{1h};
  std::uint64_t received_ = 0;
  Duration sender_time_{};
  Duration receiver_time_{};
};

void measure_core(benchmark::State& state, const CoreWork& work) {
  const auto pair = std::make_unique<CorePair>(work);
  while (state.KeepRunning()) pair->run_window();
  pair->report(state);
}

}  // namespace
}  // namespace uet::bench

int main(int argc, char** argv) {
  using namespace uet::bench;
  benchmark::Initialize(&argc, argv);
  const bool counting = argc == 2 && std::string_view{argv[1]} == "--fixed-length";
  if (argc > 1 && !counting) {
    std::cerr << "Usage: uet-core-bench [--fixed-length] [GOOGLE_BENCHMARK_OPTION]...\n";
    return 2;
  }
  for (const CoreWork& work : kCoreWork) {
    auto* registered = benchmark::RegisterBenchmark(work.name, measure_core, work);
    if (counting) registered->Iterations(work.is_answered ? 5000 : 100);
  }
  return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 1;
}
