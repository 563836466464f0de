// uet-switch: forwards real packets through the switch model.
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <csignal>

#include "sim/tools/control_socket.hpp"
#include "sim/tools/options.hpp"
#include "sim/tools/packet_socket.hpp"
#include "util/background_thread.hpp"
#include "util/wait.hpp"

namespace uet::sim {
namespace {

constexpr const char* kSwitchExamples = R"(A REQUEST is counters, cut LINKS [TIME], heal LINKS, or delay TIME [LINKS].
LINKS is all, a path (path1, path2, ...), or an interface. SIGINT or SIGTERM prints the counters and ends the switch.

Examples:
  uet-switch --paths 1gbit,1gbit --delay 3ms --ecn --control /run/switch veth1 veth2
  uet-switch --control /run/switch --tell 'cut path2 50ms'

Exits with 0 on success, 1 after a failure, and 2 after a wrong command line or request.)";

/// Within a stream, packets are read and sent this often, instead of each at its own time.
constexpr Duration kBatchTime = 150us;
/// Sleeping for less would take longer than this.
constexpr Duration kShortestSleep = 5us;

Time clock_now() noexcept { return std::chrono::steady_clock::now(); }

FileDescriptor catch_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return FileDescriptor{check_errno(signalfd(-1, &signals, 0), "signalfd")};
}

/// Tells a stream from single exchanges, by a bucket that the bytes read and sent fill.
class StreamDetector {
 public:
  void add(std::size_t bytes, Time now) noexcept {
    empty_at_ = std::min(std::max(empty_at_, now) + time_to_send(bytes, kLeakRate), now + kDepth);
  }
  bool streaming(Time now) const noexcept { return empty_at_ > now + kDepth / 2; }

 private:
  static constexpr std::uint64_t kLeakRate = 500'000'000;
  static constexpr Duration kDepth = 1ms;

  Time empty_at_;
};

class Forwarder {
 public:
  Forwarder(const Bridge::Settings& settings, const std::string& control_path)
      : bridge_{settings}, socket_{settings.ports} {
    if (!control_path.empty()) control_.emplace(control_path);
  }

  void run() {
    prctl(PR_SET_TIMERSLACK, 1);
    ask_for_short_slices();
    do {
      forward();
    } while (wait());
    std::cout << counters();
  }

 private:
  /// The model's time moves on to now only once the ring is empty, since what is still in there came earlier.
  void forward() {
    for (const Time start = clock_now();;) {
      const Time now = clock_now();
      const std::size_t count = socket_.receive([&](std::size_t port, EthernetFrame frame, Time arrival) {
        stream_.add(frame.bytes().size(), now);
        bridge_.receive(port, std::move(frame), arrival);
      });
      if (count < PacketSocket::kBatch) bridge_.advance(now);
      const std::vector<Bridge::Departure> departures = bridge_.take_departures();
      for (const Bridge::Departure& departure : departures) stream_.add(departure.frame.bytes().size(), now);
      socket_.send(departures);
      caught_up_ =
          count < PacketSocket::kBatch && (stream_.streaming(now) || bridge_.deadline() > now + kShortestSleep);
      if (caught_up_ || now - start > 1ms) return;
    }
  }

  /// False once a signal has come.
  bool wait() {
    const Time now = clock_now();
    const bool batching = caught_up_ && stream_.streaming(now);
    std::array fds = std::to_array<pollfd>(
        {{signals_.get(), POLLIN}, {control_ ? control_->fd() : -1, POLLIN}, {batching ? -1 : socket_.fd(), POLLIN}});
    wait_until(fds, batching ? now + kBatchTime : bridge_.deadline());
    if (fds[1].revents != 0) control_->serve([this](const std::string& request) { return answer(request); });
    return fds[0].revents == 0;
  }

  std::string answer(const std::string& request) {
    forward();
    if (CLI::detail::trim_copy(request) == "counters") return counters();
    bridge_.apply(Change::parse(request), clock_now());
    return {};
  }

  std::string counters() {
    if (const std::uint64_t count = socket_.take_overruns(); count > 0) {
      std::cerr << "uet-switch: fell behind, and lost " << count << " packets that the counters leave out\n";
    }
    std::ostringstream text;
    bridge_.print_counters(text);
    return text.str();
  }

  FileDescriptor signals_ = catch_signals();
  Bridge bridge_;
  PacketSocket socket_;
  std::optional<ControlSocket> control_;
  StreamDetector stream_;
  bool caught_up_ = true;
};

class Switch {
 public:
  explicit Switch(CLI::App& app) {
    app.description("An Ethernet switch with parallel paths, delay, ECN marking, trimming and loss.");
    app.footer(kSwitchExamples);
    PortSettings& path = settings_.path;
    CLI::Option* ports = app.add_option("INTERFACE", settings_.ports, "The switch's ports")->type_name("");
    add_paths(app, settings_.paths, "One path of each rate leads to each port; a hash picks one (1gbit)");
    add_time(app, "--delay", path.delay, "Of each path, one way (0)");
    add_size(app, "--queue", path.queue, "For data on each path; control packets have twice that (256KiB)");
    app.add_flag("--ecn", ecn_, "Mark packets as a queue fills from a fifth to four fifths");
    add_ecn_range(app, path.ecn, "Mark them between these lengths instead");
    CLI::Option* trim = app.add_flag("--trim", path.classes.trimming, "Trim the UDP packets that find a queue full");
    add_parsed(app, "--trim-size", "SIZE", "The IP payload that they keep (64)", [&](const std::string& text) {
      const std::uint64_t size = read_quantity(text, kBytes);
      if (size < 24 || size > kKiB) throw std::invalid_argument{"expected 24 B to 1KiB, not '" + text + "'"};
      settings_.trim_size = size;
    })->needs(trim);
    app.add_flag("--correct-udp", settings_.correct_udp, "Correct their UDP length and checksum")->needs(trim);
    add_loss(app, path.loss, "Lost by chance on each path (0)");
    add_choice<std::uint8_t>(app, "--spare", settings_.spared_protocol, {{"tcp", IPPROTO_TCP}, {"udp", IPPROTO_UDP}},
                             "Lose none of these by chance, and do not count their delivery");
    add_dscp(app, "--dscp-data", path.classes.data, "Of packets that may be trimmed (0)");
    add_dscp(app, "--dscp-control", path.classes.control, "Of packets that go first (48)");
    add_dscp(app, "--dscp-trimmed", path.classes.trimmed, "Given to a trimmed packet (8)");
    add_dscp(app, "--dscp-trimmed-last-hop", path.classes.trimmed_last_hop, "Instead, if there is one path (16)");
    add_count(app, "--seed", settings_.seed, "Decides hashes, marks and losses (1)");
    CLI::Option* control =
        app.add_option("--control", control_path_, "A Unix socket for requests, which appears once the switch runs")
            ->type_name("PATH");
    app.add_option("--tell", request_, "Send this to the switch at --control, and print its answer")
        ->type_name("REQUEST")
        ->needs(control)
        ->excludes(ports);
  }

  int run() {
    if (request_) {
      std::cout << tell(control_path_, *request_);
      return EXIT_SUCCESS;
    }
    if (settings_.ports.size() < 2) throw std::invalid_argument{"a switch needs at least two interfaces"};
    PortSettings& path = settings_.path;
    if (ecn_ && !path.ecn) path.ecn = {path.queue / 5, path.queue / 5 * 4};
    Forwarder{settings_, control_path_}.run();
    return EXIT_SUCCESS;
  }

 private:
  static void add_dscp(CLI::App& app, const std::string& name, std::uint8_t& target, const std::string& help) {
    add_parsed(app, name, "DSCP", help, [&](const std::string& text) {
      const std::uint64_t value = read_quantity(text, kCount);
      if (value > 63) throw std::invalid_argument{"expected 0 to 63, not '" + text + "'"};
      target = static_cast<std::uint8_t>(value);
    });
  }

  Bridge::Settings settings_{.paths = {1'000'000'000},
                             .path = {.queue = 256 * kKiB, .classes = {.control = net::TrafficClasses::kUsualControl}}};
  bool ecn_ = false;
  std::string control_path_;
  std::optional<std::string> request_;
};

}  // namespace
}  // namespace uet::sim

int main(int argc, char** argv) { return uet::run_tool<uet::sim::Switch>(argc, argv); }
