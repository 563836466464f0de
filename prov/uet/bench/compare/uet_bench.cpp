// uet-bench: compares providers, and bare sockets, between two processes.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "bench/compare/report.hpp"
#include "bench/compare/suites.hpp"
#include "bench/cpus.hpp"
#include "bench/program.hpp"
#include "tools/common/descriptor_limit.hpp"

namespace uet::bench::compare {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kHelpFooter = R"(A cell is METRIC/SIZE[/WORD]..., such as rate/1-1KiB/write/both-ways.
  Metrics:    latency, rate, bandwidth, first (the latency of the first message to a new peer)
  Operations: tagged, msg, write, read, atomic, fetch
  Variants:   plain, both-ways, unexpected, blocking, thread-safe, ipv6, posted:N, waiting:N, peers:N, window:N
A contender is a provider, uet:xdp, uet:FI_UET_NAME=VALUE, bare-udp, bare-udp:connected or bare-udp:framed.

Google Benchmark's --benchmark_filter='rate/8/' picks turns, and its --benchmark_out=FILE writes JSON.
Benchmarks are named CELL/CONTENDER/round:N.

Exits with 0, with 1 after any failure, and with 2 after a wrong command line.)";

constexpr Duration kUsualTurn = 100ms;
constexpr Duration kSuiteTurn = 70ms;
constexpr Duration kUsualPatience = 10s;
/// At 10 MB/s.
constexpr Duration kSlowestByte = 100ns;

Words usual_sizes(Metric metric) {
  if (metric == Metric::kLatency) return {"8", "1KiB", "64KiB"};
  if (metric == Metric::kRate) return {"8", "64", "1KiB"};
  if (metric == Metric::kBandwidth) return {"4KiB", "64KiB", "1MiB"};
  return {"8"};
}

Words or_else(const Words& given, const Words& usual) { return given.empty() ? usual : given; }

/// Our own table takes the place of Google Benchmark's.
class SilentReporter : public benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<BenchmarkReporter::Run>& /*runs*/) override {}
};

void record(const Outcome& outcome, benchmark::State& state) {
  while (state.KeepRunningBatch(static_cast<benchmark::IterationCount>(outcome.operations))) {
    state.SetIterationTime(std::chrono::duration<double>{outcome.verdict.elapsed}.count());
  }
  state.SetItemsProcessed(static_cast<std::int64_t>(outcome.operations));
  state.SetBytesProcessed(static_cast<std::int64_t>(outcome.bytes));
  const Turn& turn = outcome.turn;
  for (const auto& [name, value] : {std::pair{"figure", turn.figure},
                                    {"p50_us", turn.p50_us},
                                    {"p99_us", turn.p99_us},
                                    {"p999_us", turn.p999_us},
                                    {"cpu_ns_per_byte", turn.cpu_ns_per_byte},
                                    {"cpu_ns_per_operation", turn.cpu_ns_per_operation}}) {
    if (std::isfinite(value)) state.counters[name] = value;
  }
}

/// The leader's part: a benchmark for each turn, and the table of their results.
class Organiser {
 public:
  Organiser(Tournament& tournament, const Plan& plan)
      : tournament_{tournament}, plan_{plan}, report_{std::cout, plan} {}

  void run(int rounds, bool ranks) {
    for (std::size_t contender = 0; contender < plan_.contenders.size(); ++contender) {
      const std::string description = tournament_.describe(contender);
      std::cout << plan_.contenders[contender].name << " is " << description << '\n';
      benchmark::AddCustomContext("provider " + std::to_string(contender), description);
    }
    std::string tcp_control;
    std::ifstream{"/proc/sys/net/ipv4/tcp_congestion_control"} >> tcp_control;
    std::cout << "TCP's congestion control is " << tcp_control << '\n';
    benchmark::AddCustomContext("tcp_congestion_control", tcp_control);
    for (std::size_t cell = 0; cell < plan_.cells.size(); ++cell) {
      for (int round = 1; round <= rounds; ++round) register_round(cell, round);
    }
    SilentReporter reporter;
    const std::size_t matched = benchmark::RunSpecifiedBenchmarks(&reporter);
    end_row();
    if (ranks) report_.print_ranking(rows_);
    tournament_.finish();
    if (matched == 0) throw std::runtime_error{"no benchmark matches the filter"};
    if (!first_failure_.empty()) throw std::runtime_error{first_failure_};
  }

 private:
  void register_round(std::size_t cell, int round) {
    for (std::size_t contender = 0; contender < plan_.contenders.size(); ++contender) {
      const std::string name =
          name_of(plan_.cells[cell]) + "/" + plan_.contenders[contender].name + "/round:" + std::to_string(round);
      // The tournament chooses the number of operations, and keeps the time.
      benchmark::RegisterBenchmark(name.c_str(),
                                   [=, this](benchmark::State& state) { measure(cell, contender, state); })
          ->Iterations(1)
          ->Repetitions(1)
          ->UseManualTime();
    }
  }

  void measure(std::size_t cell, std::size_t contender, benchmark::State& state) {
    if (present_cell_ != cell) {
      end_row();
      rows_.push_back({plan_.cells[cell]});
      present_cell_ = cell;
    }
    const Outcome outcome = tournament_.take_turn(cell, contender);
    Entry& entry = rows_.back().entry_for(plan_.contenders[contender].name);
    state.SetLabel(entry.contender);
    if (outcome.verdict.is_done()) {
      entry.turns.push_back(outcome.turn);
      return record(outcome, state);
    }
    const bool has_failed = outcome.verdict.kind != Verdict::Kind::kCannot;
    entry.excuse = (has_failed ? "failed: " : "cannot: ") + outcome.verdict.cause;
    state.SkipWithError(entry.excuse.c_str());
    if (has_failed && first_failure_.empty()) {
      first_failure_ = name_of(plan_.cells[cell]) + "/" + entry.contender + " " + entry.excuse;
    }
  }

  void end_row() {
    if (!present_cell_) return;
    report_.print(rows_.back());
    std::cout << tournament_.end_cell();
  }

  Tournament& tournament_;
  const Plan& plan_;
  Report report_;
  std::vector<Row> rows_;
  std::optional<std::size_t> present_cell_;
  std::string first_failure_;
};

class Bench {
 public:
  explicit Bench(CLI::App& app) {
    app.description(
        "Compares libfabric providers, and bare sockets, on latency, message rate and bandwidth.\n"
        "The contenders take turns, and the table gives medians.");
    app.footer(kHelpFooter);
    const auto add_list = [&app](const char* name, auto& list, const char* help) {
      return app.add_option(name, list, help)->delimiter(',')->allow_extra_args(false)->default_str("");
    };
    add_list("-p,--providers", providers_,
             "Contenders; the first is compared with the others (uet,tcp; more for a suite)");
    add_list("--suite", suites_, "goals, matrix or sizes")->transform([](const std::string& name) {
      return CLI::detail::to_lower(CLI::detail::trim_copy(name));
    });
    add_list("-c,--cells", cells_, "Cells by name");
    add_list("-m,--metrics", metrics_, "This and the next three give their product (latency,rate,bandwidth)");
    add_list("-s,--sizes", sizes_, "Such as 8,4KiB,1-1KiB (three for each metric)");
    add_list("-o,--operations", verbs_, "Such as write,read (tagged)");
    add_list("-v,--variants", variants_, "Such as plain,blocking,both-ways/peers:10 (plain)");
    app.add_option("-r,--rounds", rounds_, "Turns for each contender")->check(CLI::Range(1, 1000));
    add_time_within(app, "-t,--seconds", turn_length_, Bounds::of_time(1ms, 1h),
                    "The length of a turn (0.1; 0.07 for a suite)");
    app.add_option("-w,--window", plan_.window, "Operations under way in a stream, within 16 MiB")
        ->check(CLI::Range(2, 65536));
    add_time_within(app, "--timeout", patience_, Bounds::of_time(1ms),
                    "A turn fails if nothing completes for so long (10s; more for large messages)");
    add_list("--cpus", cpus_, "The CPU of each process (the first and the last)")
        ->expected(2)
        ->check(CLI::Range(0, CPU_SETSIZE - 1));
    app.add_flag("--check", plan_.checks_data, "Check every byte, which slows everything");
    app.add_flag("--counters", plan_.prints_counters, "Print uet's counters after each cell");
    app.callback([this] { complete_plan(); });
  }

  void run(Pair& pair) {
    if (cpus_.empty()) cpus_ = allowed_cpus();
    pin_to(pair.is_leader() ? cpus_.front() : cpus_.back());
    allow_all_descriptors();  // A thousand peers take more than the usual soft limit.
    Tournament tournament{pair, plan_};
    pair.is_leader() ? Organiser{tournament, plan_}.run(rounds_, !suites_.empty()) : tournament.follow();
  }

 private:
  void complete_plan() {
    const Words usual = suites_.empty()
                            ? Words{"uet", "tcp"}
                            : Words{"uet", "tcp", "tcp;ofi_rxm", "bare-udp", "bare-udp:connected", "bare-udp:framed"};
    for (const std::string& name : or_else(providers_, usual)) plan_.contenders.push_back(Contender::parse(name));
    plan_.turn_length = turn_length_.value_or(suites_.empty() ? kUsualTurn : kSuiteTurn);

    for (const std::string& suite : suites_) {
      for (const Cell& cell : suite_named(suite)) add_cell(cell);
    }
    for (const std::string& name : cells_) add_cell(parse_cell(name));
    const bool asks_for_product = !metrics_.empty() || !sizes_.empty() || !verbs_.empty() || !variants_.empty();
    if (asks_for_product || plan_.cells.empty()) add_product();
    const std::size_t largest = std::ranges::max(plan_.cells, {}, &Cell::largest).largest;
    plan_.patience = patience_.value_or(kUsualPatience + static_cast<Duration::rep>(largest) * kSlowestByte);
  }

  void add_product() {
    for (const std::string& metric : or_else(metrics_, {"latency", "rate", "bandwidth"})) {
      for (const std::string& size : or_else(sizes_, usual_sizes(parse_cell(metric + "/0").metric))) {
        for (const std::string& verb : or_else(verbs_, {"tagged"})) {
          for (const std::string& variant : or_else(variants_, {"plain"})) {
            add_cell(parse_cell(CLI::detail::join(Words{metric, size, verb, variant}, "/")));
          }
        }
      }
    }
  }

  void add_cell(const Cell& cell) {
    if (!std::ranges::contains(plan_.cells, cell)) plan_.cells.push_back(cell);
  }

  Plan plan_;
  Words providers_;
  Words suites_;
  Words cells_;
  Words metrics_;
  Words sizes_;
  Words verbs_;
  Words variants_;
  std::vector<int> cpus_;
  int rounds_ = 5;
  std::optional<Duration> turn_length_;
  std::optional<Duration> patience_;
};

}  // namespace
}  // namespace uet::bench::compare

int main(int argc, char** argv) {
  for (const std::string_view argument : std::span{argv, argv + argc}) {
    if (argument.starts_with("--benchmark_format") || argument.starts_with("--benchmark_repetitions")) {
      std::cerr << "uet-bench: " << argument << " does not apply; use --benchmark_out=FILE for JSON, and --rounds\n";
      return 2;
    }
  }
  // Google Benchmark takes its own options out first, but would answer --help for the whole program.
  if (std::find(argv, argv + argc, std::string_view{"--help"}) == argv + argc) benchmark::Initialize(&argc, argv);
  return uet::bench::run_as_pair<uet::bench::compare::Bench>(argc, argv);
}
