// uet-sim: runs the real core on a simulated fabric.
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "sim/tools/json_report.hpp"
#include "sim/tools/options.hpp"
#include "sim/tools/svg_report.hpp"

namespace uet::sim {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* kExamples =
    R"(LINKS is all, a path (path1), a node (host0, leaf0, spine0, agg0, core0), NODE-NODE for both ways,
NODE:NODE for one, or one-link or one-spine as in the reference scenarios.

Examples:
  uet-sim --fabric F --load incast --senders 32 --cc rccc
  uet-sim --fabric L --load permutation --degrade one-spine --svg plots.svg
  uet-sim --paths 100gbit --delay 3ms --size 8GiB --loss 0.1%
  uet-sim --paths 1gbit,1gbit --size 64MiB --at '100ms cut path1 50ms'

Exits with 0 if every flow finished, 1 if not, and 2 after a wrong command line.)";

Flow read_flow(const std::string& text) {
  const std::vector<std::string> parts = items_of(text);
  if (parts.size() != 3 && parts.size() != 4) {
    throw std::invalid_argument{"expected FROM,TO,SIZE[,START], not '" + text + "'"};
  }
  return {read_quantity(parts[0], kCount), read_quantity(parts[1], kCount), read_quantity(parts[2], kBytes),
          Duration{parts.size() == 4 ? read_quantity(parts[3], kNanoseconds) : 0}};
}

TimedChange read_timed_change(const std::string& text) {
  const std::size_t space = std::min(text.find(' '), text.size());
  return {Duration{read_quantity(text.substr(0, space), kNanoseconds)},
          Change::parse(CLI::detail::trim_copy(text.substr(space)))};
}

/// A file, or standard output for "-". It is opened first, so that a long run is not wasted on a wrong name.
class Output {
 public:
  explicit Output(std::string path) : path_{std::move(path)} {
    if (!path_.empty() && path_ != "-") file_.open(path_);
    check(file_);
  }

  void write(const std::function<void(std::ostream&)>& writer) {
    if (path_.empty()) return;
    std::ostream& out = path_ == "-" ? std::cout : file_;
    writer(out);
    check(out.flush());
  }

 private:
  void check(const std::ostream& out) const {
    if (!out) throw std::system_error{errno, std::generic_category(), "cannot write " + path_};
  }

  std::string path_;
  std::ofstream file_;
};

/// Rewrites one line on a terminal, and adds a line now and then to anything else.
class ProgressLine {
 public:
  ~ProgressLine() {
    if (shown_ && terminal_) std::cerr << "\r\033[K";
  }

  void show(Duration time, double share) {
    if (Clock::now() - last_ < (terminal_ ? 500ms : 5s)) return;
    last_ = Clock::now();
    shown_ = true;
    std::cerr << (terminal_ ? "\r" : "") << static_cast<int>(100 * share) << "% delivered after " << time / 1us << " us"
              << (terminal_ ? "" : "\n");
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
  Clock::time_point last_ = Clock::now();
};

class Simulator {
 public:
  explicit Simulator(CLI::App& app) {
    app.description("Runs uet's transport on a simulated fabric, and reports when the flows finish.");
    app.footer(kExamples);
    // Options take effect in the order of their declaration, so the others refine --fabric.
    add_shape_options(app);
    add_switch_options(app);
    add_load_options(app);
    add_host_options(app);

    app.option_defaults()->group("Run");
    add_count(app, "--seed", scenario_.seed, "Decides hashes, marks and losses (1)");
    add_time(app, "--time-limit", scenario_.time_limit, "Stop at this virtual time (10s)");
    app.add_option("--json", json_path_, "Write the results, flows and samples; - is standard output")
        ->type_name("FILE");
    app.add_option("--svg", svg_path_, "Draw windows, rates, queues and completion times")->type_name("FILE");
    app.add_flag("--counters", print_counters_, "Print the provider's counters, summed over all hosts");
    app.add_flag("-q,--quiet", quiet_, "Show no progress");
  }

  int run() {
    Topology& topology = scenario_.topology;
    if (!topology.paths.empty()) topology.shape = Shape::kPaths;
    if (!scenario_.load.listed.empty()) scenario_.load.pattern = Pattern::kListed;
    topology.hosts_per_leaf = hosts_per_leaf_.value_or(topology.shape == Shape::kPaths ? 1 : topology.hosts_per_leaf);
    check_shape_options();
    if (json_path_ == "-" && svg_path_ == "-") throw std::invalid_argument{"--json and --svg cannot share an output"};
    Output json{json_path_};
    Output svg{svg_path_};

    const Clock::time_point start = Clock::now();
    const Results results = simulate_with_progress();
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    const Cost cost{Clock::now() - start, usage.ru_maxrss * kKiB};

    if (json_path_ != "-" && svg_path_ != "-") print(results, cost);
    json.write([&](std::ostream& out) { write_json(out, scenario_, results, cost); });
    svg.write([&](std::ostream& out) { write_svg(out, scenario_, results); });
    if (results.complete()) return EXIT_SUCCESS;
    throw std::runtime_error{std::to_string(results.flows.size() - results.finishes.size()) + " of the flows " +
                             (results.elapsed < scenario_.time_limit ? "failed" : "did not finish by --time-limit")};
  }

 private:
  Results simulate_with_progress() const {
    if (quiet_) return simulate(scenario_);
    ProgressLine line;
    return simulate(scenario_, [&](Duration time, double share) { line.show(time, share); });
  }

  void add_shape_options(CLI::App& app) {
    Topology& topology = scenario_.topology;
    app_ = &app;
    app.option_defaults()->group("Fabric");
    CLI::Option* fabric =
        add_choice<Topology>(app, "--fabric", topology,
                             {{"F", Topology::fat_tree()},
                              {"L", Topology::leaf_spine()},
                              {"S", Topology::slow_leaf_spine()},
                              {"fat-tree", Topology::fat_tree()},
                              {"leaf-spine", Topology::leaf_spine()}},
                             "F is the fat tree (default) and L the leaf-spine; S is L at 10gbit and 12.5us");
    add_paths(app, topology.paths, "Instead, two leaves joined by links of these rates")->excludes(fabric);
    add_count(app, "--ports", topology.ports, "Of a fat tree's switches: 8 gives 128 hosts, 16 gives 1024 (8)");
    add_count(app, "--leaves", topology.leaves, "Of a leaf-spine (16)");
    add_count(app, "--spines", topology.spines, "Of a leaf-spine (8)");
    add_count(app, "--hosts-per-leaf", hosts_per_leaf_, "Of a leaf-spine (8), or on each side of the paths (1)");
    add_rate(app, "--rate", topology.rate, "Of every link but the paths (100gbit)");
    add_time(app, "--delay", topology.delay, "Of each link, or each path, one way (1us)");
    add_size(app, "--mtu", topology.mtu, "Of IP (4194, at which a full packet counts as 4150)");
    add_size(app, "--overhead", topology.overhead, "Counted on top of each UDP payload (8; Ethernet has 66)");
    add_loss(app, topology.loss, "Lost by chance on each link between switches (0)");
    add_parsed(app, "--degrade", "LINKS", "Cut their rate, queue and ECN thresholds", [&](const std::string& links) {
      topology.degraded.push_back(links);
    })->take_all();
    add_parsed(app, "--degrade-to", "SHARE", "To this share (0.25, or 25%)", [&](const std::string& text) {
      const std::optional<double> share = parse_share(text, 1);
      if (!share) throw std::invalid_argument{"expected a share such as 0.25 or 25%, not '" + text + "'"};
      topology.degraded_to = *share;
    });
    add_parsed(app, "--at", "'TIME CHANGE'", "cut LINKS [TIME], heal LINKS, or delay TIME [LINKS]",
               [&](const std::string& text) { scenario_.changes.push_back(read_timed_change(text)); })
        ->take_all();
  }

  void add_switch_options(CLI::App& app) {
    Topology& topology = scenario_.topology;
    app.option_defaults()->group("Switches");
    add_size(app, "--queue", topology.queue, "For data (one bandwidth-delay product, or five without trimming)");
    add_choice(app, "--trimming", topology.trimming, on_or_off(), "Trim at a full queue, or drop (on)");
    add_choice(app, "--priority", topology.priority, on_or_off(), "Let control packets go first (on)");
    add_choice<Ecn>(app, "--ecn", topology.ecn,
                    {{"on", Ecn::kOn}, {"off", Ecn::kOff}, {"not-last-hop", Ecn::kNotLastHop}},
                    "Where to mark (on; not-last-hop with receiver credits)");
    add_ecn_range(app, topology.ecn_range, "Marking rises from none to all (0.2 to 0.8 of that product)");
  }

  void add_load_options(CLI::App& app) {
    Load& load = scenario_.load;
    app.option_defaults()->group("Load");
    CLI::Option* pattern = add_choice<Pattern>(app, "--load", load.pattern,
                                               {{"single", Pattern::kSingle},
                                                {"incast", Pattern::kIncast},
                                                {"permutation", Pattern::kPermutation},
                                                {"all-to-all", Pattern::kAllToAll}},
                                               "Who sends to whom (single)");
    add_count(app, "--senders", load.senders, "Only the last N hosts send (all)");
    add_size(app, "--size", load.bytes, "Of each flow (2000000)");
    add_time(app, "--stagger", load.stagger, "Between the starts of flows (0)");
    add_parsed(app, "--flow", "FROM,TO,SIZE[,START]", "Instead, one flow for each use of this option",
               [&](const std::string& text) { load.listed.push_back(read_flow(text)); })
        ->take_all()
        ->excludes(pattern, "--senders", "--size", "--stagger");
    add_size(app, "--message-size", load.message_size, "Flows are cut into these (16MiB)");
    add_count(app, "--outstanding", load.outstanding, "Messages that a flow posts at once (256)");
  }

  void add_host_options(CLI::App& app) {
    cc::Settings& congestion = scenario_.config.congestion;
    app.option_defaults()->group("Hosts");
    add_choice<cc::Algorithm>(
        app, "--cc", congestion.algorithm,
        {{"nscc", cc::Algorithm::kNscc}, {"rccc", cc::Algorithm::kRccc}, {"both", cc::Algorithm::kBoth}},
        "Congestion control (the provider's default)");
    add_choice<core::Delivery>(app, "--delivery", scenario_.config.delivery,
                               {{"rud", core::Delivery::kSprayed}, {"rod", core::Delivery::kSinglePath}},
                               "Sprayed, or on one path with go-back-N (rud)");
    add_choice<bool>(app, "--spray", scenario_.sprays_each_packet, {{"packet", true}, {"burst", false}},
                     "As on AF_XDP, or as on sockets (packet)");
    app.add_option("--entropies", scenario_.entropy_count, "Source ports (64 by packet, 32 by burst)")->type_name("N");
    add_choice(app, "--configured", scenario_.configured, on_or_off(),
               "Tell the core the link rate and base RTT, or have it measure them (on)");
    add_rate(app, "--link-rate", congestion.link_rate, "Tell it this link rate");
    add_time(app, "--base-rtt", congestion.base_rtt, "Tell it this base RTT");
    add_size(app, "--max-window", congestion.max_window, "The ceiling of each window (the provider's default)");
    add_size(app, "--receive-buffer", congestion.receive_capacity, "Of each host (4MiB)");
    add_rate(app, "--read-rate", scenario_.read_rate, "At which a host empties that buffer (at once)");
    add_size(app, "--nic-queue", scenario_.topology.nic_queue, "Beyond which a NIC drops (no limit)");
  }

  static std::vector<std::pair<std::string, bool>> on_or_off() { return {{"on", true}, {"off", false}}; }

  void check_shape_options() const {
    const auto only_for = [&](const std::string& option, bool applies, const char* fabric) {
      if (app_->count(option) > 0 && !applies) throw std::invalid_argument{option + " needs " + fabric};
    };
    const Shape shape = scenario_.topology.shape;
    only_for("--ports", shape == Shape::kFatTree, "a fat tree");
    only_for("--leaves", shape == Shape::kLeafSpine, "--fabric leaf-spine");
    only_for("--spines", shape == Shape::kLeafSpine, "--fabric leaf-spine");
    only_for("--hosts-per-leaf", shape != Shape::kFatTree, "--fabric leaf-spine or --paths");
  }

  void print(const Results& results, const Cost& cost) const {
    const Topology& topology = scenario_.topology;
    std::cout << std::fixed << std::setprecision(2) << "fabric      " << topology.hosts() << " hosts, round trip "
              << in_us(topology.round_trip()) << " us, queue " << topology.switch_port().queue << " B\n"
              << results << "cost        " << in_seconds(cost.wall_time) << " s, " << cost.peak_memory / kMiB
              << " MiB\n";
    for (const NamedCounter& counter : kNamedCounters) {
      const std::uint64_t value = results.hosts.*counter.value;
      if (print_counters_ && value > 0) std::cout << counter.name << ' ' << value << '\n';
    }
  }

  const CLI::App* app_ = nullptr;
  Scenario scenario_;
  std::optional<std::size_t> hosts_per_leaf_;
  std::string json_path_;
  std::string svg_path_;
  bool print_counters_ = false;
  bool quiet_ = false;
};

}  // namespace
}  // namespace uet::sim

int main(int argc, char** argv) { return uet::run_tool<uet::sim::Simulator>(argc, argv); }
