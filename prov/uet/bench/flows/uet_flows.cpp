// uet-flows: runs streams and ping-pongs among hosts, and reports how each fared over time.
#include <iomanip>

#include "bench/flows/report.hpp"
#include "bench/flows/worker.hpp"
#include "bench/program.hpp"

namespace uet::bench::flows {
namespace {

constexpr Duration kShortestTime = 10us;

CLI::Option* add_time(CLI::App& app, const char* name, auto& time, const char* help, Duration shortest = {}) {
  return add_time_within(app, name, time, Bounds::of_time(shortest), help);
}

CLI::Option* add_size(CLI::App& app, const char* name, auto& size, const char* help,
                      std::size_t largest = 1024 * kMiB) {
  return app.add_option(name, size, help)->transform(quantity_within({&kBytes, 1, largest}))->type_name("SIZE");
}

/// A subcommand, which adds flows to the plan each time it appears.
class FlowOptions {
 public:
  FlowOptions(CLI::App& app, Flow defaults, Plan& plan) : defaults_{std::move(defaults)}, given_{defaults_} {
    const CLI::Validator endpoint_name{
        [](const std::string& text) {
          const std::string host = host_of(text);
          const auto is_plain = [](unsigned char letter) {
            return std::isalnum(letter) || std::string_view{".:_-"}.contains(static_cast<char>(letter));
          };
          const bool is_valid = !host.empty() && !host.starts_with('-') && std::ranges::all_of(host, is_plain);
          return is_valid ? std::string{} : "expected HOST or HOST/NAME, not '" + text + "'";
        },
        ""};
    app.add_option("from", given_.flow.endpoints[kSender], "The sending endpoint")->required()->check(endpoint_name);
    app.add_option("to", given_.flow.endpoints[kReceiver], "The receiving endpoint")->required()->check(endpoint_name);
    add_size(app, "--size", given_.flow.message_size, "Of a message, which is the grain of every figure")
        ->capture_default_str();
    add_time(app, "--start", given_.flow.start, "When it starts (0)");
    add_time(app, "--for", given_.flow.length, "Stop after this time", kShortestTime);
    auto* messages = app.add_option("--messages", given_.flow.messages, "Stop after so many messages")
                         ->check(CLI::Range(1, 1'000'000'000));
    if (defaults_.is_ping_pong) {
      add_time(app, "--gap", given_.flow.gap, "The pause between exchanges (0)");
    } else {
      add_size(app, "--bytes", given_.bytes, "Stop after so much, rounded up to whole messages", kMiB * kMiB)
          ->excludes(messages);
      add_size(app, "--window", given_.flow.window, "How much is posted at once")->capture_default_str();
    }
    app.add_option("--senders", given_.senders, "So many such flows, each from a new endpoint on that host")
        ->check(CLI::Range(1, 1024));
    add_time(app, "--stagger", given_.stagger, "The time between their starts (0)");
    app.add_option("--socket", given_.flow.socket_congestion, "Use a plain TCP socket with this congestion control");
    app.immediate_callback();
    app.callback([this, &plan] { add_flows(std::exchange(given_, {defaults_}), plan); });
  }

 private:
  struct Given {
    Flow flow;
    std::optional<std::uint64_t> bytes;
    int senders = 1;
    Duration stagger{};
  };

  static void add_flows(Given given, Plan& plan) {
    Flow& flow = given.flow;
    if (given.bytes) flow.messages = (*given.bytes + flow.message_size - 1) / flow.message_size;
    const std::string sender = flow.endpoints[kSender];
    for (int copy = 0; copy < given.senders; ++copy) {
      if (given.senders > 1) flow.endpoints[kSender] = sender + "/flow" + std::to_string(plan.flows.size() + 1);
      if (flow.endpoints[kSender] == flow.endpoints[kReceiver]) {
        throw CLI::ValidationError{"a flow needs two endpoints, not " + sender + " twice; name them as HOST/NAME"};
      }
      plan.flows.push_back(flow);
      flow.start += given.stagger;
    }
  }

  Flow defaults_;
  Given given_;
};

class FlowsProgram {
 public:
  FlowsProgram(CLI::App& app, Arguments arguments)
      : arguments_{std::move(arguments)},
        streams_{*app.add_subcommand("stream", "Tagged, ordered messages into posted receives"),
                 {.message_size = 64 * kKiB},
                 plan_},
        ping_pongs_{*app.add_subcommand("pingpong", "Each message is answered by one of the same size"),
                    {.is_ping_pong = true, .message_size = 64},
                    plan_} {
    app.description("Runs any number of streams and ping-pongs among hosts, one for each subcommand.");
    app.footer(
        "An endpoint is HOST or HOST/NAME, and flows that name the same one share it. Each host runs one polling\n"
        "process. A flow with no limit ends with the last command, or after 1 s if there is none. A time is in us, ms\n"
        "or s. Goodput counts whole messages that have arrived in order. Latencies are half round trips, and their\n"
        "percentiles leave out the first exchange.\n\n"
        "Examples:\n"
        "  uet-flows stream host1 host2 --senders 16 --bytes 8MiB --window 1MiB\n"
        "  uet-flows --timeline 50ms stream host1 host2 --for 1s stream host1/b host2 --start 300ms --for 300ms\n"
        "  uet-flows -p tcp stream host1 host2 pingpong host1 host2");
    app.set_help_flag();
    app.set_help_all_flag("-h,--help", "Print this help");
    app.require_subcommand(1, 0);
    app.add_option("-p,--provider", plan_.provider, "The libfabric provider")->capture_default_str();
    add_remote_shell_option(app, plan_.remote_shell);
    app.add_option("--at", commands_, "Run a shell command here at that time, after any earlier one has ended")
        ->transform(quantity_within(Bounds::of_time({})).application_index(0))
        ->allow_extra_args(false)
        ->type_name("TIME COMMAND");
    app.add_flag("--cold", plan_.starts_cold, "Let no message pass between endpoints before the start");
    app.add_flag("--check", plan_.checks_data, "Check every byte; order and lengths are always checked");
    app.add_flag("--yield", plan_.yields, "Offer the CPU between polls, for when processes outnumber cores");
    add_size(app, "--receive-buffer", plan_.receive_buffer, "Limit the provider's UDP sockets as this rmem_max would");
    add_time(app, "--timeout", plan_.timeout, "Fail if the flows take longer (60 s)", kShortestTime);
    add_time(app, "--skip", skip_, "Leave the time before this out of rates, stalls and percentiles");
    add_time(app, "--timeline", timeline_step_, "Print each flow's MB/s in steps of this length", kShortestTime);
    app.add_flag("--counters", prints_counters_, "Print uet's counters, summed over senders and over receivers");
    app.add_option(Worker::kHostOption, worker_host_)->group("");
  }

  int run() {
    complete_plan();
    if (worker_host_.empty()) return play_part("", [this] { print(coordinate(plan_, arguments_)); });
    return play_part(" (on " + worker_host_ + ")", [this] { Worker{plan_, worker_host_, channel_to_starter()}.run(); });
  }

 private:
  void print(const Results& results) const {
    std::cout << std::fixed << std::setprecision(2);
    print_figures(std::cout, plan_, results, skip_);
    if (prints_counters_) print_counters(std::cout, plan_, results);
    if (timeline_step_) print_timeline(std::cout, plan_, results, *timeline_step_);
  }

  void complete_plan() {
    for (const auto& [time, line] : commands_) plan_.commands.push_back({Duration{time}, line});
    std::ranges::stable_sort(plan_.commands, {}, &Command::time);
    for (Flow& flow : plan_.flows) {
      if (!flow.messages && !flow.length && plan_.commands.empty()) flow.length = 1s;
    }
  }

  Arguments arguments_;
  Plan plan_;
  FlowOptions streams_;
  FlowOptions ping_pongs_;
  std::vector<std::pair<Duration::rep, std::string>> commands_;
  Duration skip_{};
  std::optional<Duration> timeline_step_;
  bool prints_counters_ = false;
  std::string worker_host_;
};

}  // namespace
}  // namespace uet::bench::flows

int main(int argc, char** argv) {
  return uet::run_tool<uet::bench::flows::FlowsProgram>(argc, argv, uet::bench::Arguments{argv + 1, argv + argc});
}
