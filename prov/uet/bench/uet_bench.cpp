// uet-bench: compares providers between two processes.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <optional>

#include "bench/comparison_table.hpp"
#include "bench/counter_report.hpp"
#include "bench/cpus.hpp"
#include "bench/metrics.hpp"
#include "bench/program.hpp"

namespace uet::bench {
namespace {

/// Keeps a stream of large messages from needing more than this under way.
constexpr std::size_t kWindowBytes = 16 * kMiB;
constexpr std::size_t kSmallestWindow = 4;
constexpr std::size_t kWarmUpMessages = 64;

/// What the leader asks the follower to take part in.
struct Order {
  std::size_t provider_index;
  std::size_t metric_index;
  Load load;
};

class Bench {
 public:
  explicit Bench(CLI::App& app) {
    app.description(
        "Compares libfabric providers on tagged, ordered messages: latency (half a round trip), message rate and\n"
        "bandwidth. The providers take turns, and the table gives medians.");
    app.footer(
        "Google Benchmark's options work too, such as --benchmark_filter='rate/8/' and --benchmark_out=FILE.\n"
        "Benchmarks are named METRIC/SIZE/PROVIDER/round:N.");
    app.add_option("-p,--providers", providers_, "The first is compared with the others")
        ->delimiter(',')
        ->allow_extra_args(false);
    app.add_option("-s,--sizes", sizes_, "Message sizes, such as 8,4KiB (default: three for each metric)")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->transform(size_with_unit())
        ->check(CLI::Range(std::size_t{0}, 1024 * kMiB));
    app.add_option("-r,--rounds", rounds_, "Turns for each provider")->check(CLI::Range(1, 1000));
    app.add_option("-t,--seconds", seconds_, "The least length of a turn")->check(CLI::Range(0.001, 3600.0));
    app.add_option("-w,--window", window_, "Messages under way in a stream, within 16 MiB")
        ->check(CLI::Range(2, 65536));
    app.add_option("--cpus", cpus_, "The CPU of each process (default: the first and the last)")
        ->delimiter(',')
        ->expected(2)
        ->allow_extra_args(false)
        ->check(CLI::Range(0, CPU_SETSIZE - 1));
    app.add_flag("--counters", print_counters_, "Print uet's counters at the end");
  }

  void run(Pair& pair) {
    if (cpus_.empty()) cpus_ = allowed_cpus();
    pin_to(pair.is_leader() ? cpus_.front() : cpus_.back());
    for (const auto& provider : providers_) endpoints_.push_back(pair.connect(provider, memory_for(largest_size())));
    pair.is_leader() ? lead(pair) : follow(pair);
    if (print_counters_) {
      for (const auto& endpoint : endpoints_) report_counters(pair, endpoint, pair.is_leader() ? "first" : "second");
    }
    pair.barrier(endpoints_.front());
    endpoints_.clear();
  }

 private:
  std::span<const std::size_t> sizes_for(const Metric& metric) const {
    return sizes_.empty() ? metric.default_sizes : sizes_;
  }

  std::size_t largest_size() const {
    std::size_t largest = 0;
    for (const auto& metric : kMetrics) {
      for (const std::size_t size : sizes_for(metric)) largest = std::max(largest, size);
    }
    return largest;
  }

  void lead(Pair& pair) {
    for (std::size_t index = 0; index < providers_.size(); ++index) {
      const std::string description = endpoints_[index].description();
      std::cout << providers_[index] << " is " << description << '\n';
      benchmark::AddCustomContext("provider " + std::to_string(index), description);
    }
    ComparisonTable table{providers_};
    for (std::size_t metric_index = 0; metric_index < kMetrics.size(); ++metric_index) {
      for (const std::size_t size : sizes_for(kMetrics[metric_index])) register_row(pair, table, metric_index, size);
    }
    const std::size_t matched = benchmark::RunSpecifiedBenchmarks(&table);
    pair.channel().send(std::optional<Order>{});
    if (matched == 0) throw std::runtime_error{"no benchmark matches the filter"};
  }

  void register_row(Pair& pair, ComparisonTable& table, std::size_t metric_index, std::size_t size) {
    const Metric& metric = kMetrics[metric_index];
    const std::size_t window =
        std::min(window_, std::max(kWindowBytes / std::max<std::size_t>(size, 1), kSmallestWindow));
    for (int round = 1; round <= rounds_; ++round) {
      for (std::size_t provider_index = 0; provider_index < providers_.size(); ++provider_index) {
        const Order order{provider_index, metric_index, {.message_size = size, .window = window}};
        const std::string name = std::string{metric.name} + "/" + std::to_string(size) + "/" +
                                 providers_[provider_index] + "/round:" + std::to_string(round);
        table.expect(name, {&metric, size}, provider_index);
        benchmark::RegisterBenchmark(name.c_str(),
                                     [this, &pair, order](benchmark::State& state) { measure(pair, order, state); })
            ->UseRealTime()
            ->MinTime(seconds_);
      }
    }
  }

  void measure(Pair& pair, Order order, benchmark::State& state) {
    Endpoint& endpoint = endpoints_[order.provider_index];
    const Exchange& exchange = *kMetrics[order.metric_index].exchange;
    const auto with_follower = [&](std::uint64_t messages, auto work) {
      order.load.messages = messages;
      pair.channel().send(std::optional{order});
      pair.barrier(endpoint);
      work();
      pair.barrier(endpoint);
    };
    // A turn opens with one iteration, and would end there if the provider first had to connect or grow its pools.
    if (state.max_iterations == 1) {
      with_follower(std::min(order.load.window, kWarmUpMessages), [&] { exchange.lead(endpoint, order.load); });
    }
    with_follower(state.max_iterations, [&] {
      while (state.KeepRunningBatch(state.max_iterations)) exchange.lead(endpoint, order.load);
    });
    state.SetItemsProcessed(state.iterations());
    state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(order.load.message_size));
  }

  void follow(Pair& pair) {
    while (const auto order = pair.channel().receive<std::optional<Order>>()) {
      Endpoint& endpoint = endpoints_.at(order->provider_index);
      pair.barrier(endpoint);
      kMetrics.at(order->metric_index).exchange->follow(endpoint, order->load);
      pair.barrier(endpoint);
    }
  }

  std::vector<std::string> providers_{"uet", "tcp"};
  std::vector<std::size_t> sizes_;
  std::vector<int> cpus_;
  int rounds_ = 5;
  double seconds_ = 0.1;
  std::size_t window_ = 1024;
  bool print_counters_ = false;
  std::vector<Endpoint> endpoints_;
};

}  // namespace
}  // namespace uet::bench

int main(int argc, char** argv) {
  // Google Benchmark takes its own options out first, but would answer --help for the whole program.
  if (std::find(argv, argv + argc, std::string_view{"--help"}) == argv + argc) benchmark::Initialize(&argc, argv);
  return uet::bench::run_as_pair<uet::bench::Bench>(argc, argv);
}
