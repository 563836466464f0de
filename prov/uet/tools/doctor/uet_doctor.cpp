// uet-doctor: checks a host, or two and the path between them.
#include <csignal>
#include <iostream>
#include <random>

#include "net/socket_address.hpp"
#include "tools/common/exit_status.hpp"
#include "tools/common/peer_process.hpp"
#include "tools/doctor/host_checks.hpp"
#include "tools/doctor/options.hpp"
#include "tools/doctor/pair_checks.hpp"
#include "tools/doctor/remote_station.hpp"
#include "tools/doctor/tcp_channel.hpp"
#include "util/terminal.hpp"

namespace uet::doctor {
namespace {

/// Whatever it is waiting for: a remote shell, a caller, or a file system.
void end_after(Duration limit) {
  const auto end = [](int /*signal*/) {
    constexpr std::string_view kMessage = "uet-doctor: time is up; --timeout gives it longer\n";
    // Standard error may be diverted.
    [[maybe_unused]] const auto written = ::write(STDOUT_FILENO, kMessage.data(), kMessage.size());
    ::_exit(EXIT_FAILURE);
  };
  std::signal(SIGALRM, end);
  ::alarm(static_cast<unsigned>(std::chrono::ceil<std::chrono::seconds>(limit).count()));
}

/// Returns this host's end of a path, if it has an interface for one.
std::optional<LocalStation> check_host(Findings& findings) {
  const fabric::Settings settings = check_settings(findings);
  const bool has_provider = check_provider(findings);
  const std::optional<net::Interface> interface = check_interfaces(settings, findings);
  check_limits(settings, findings);
  if (!interface) return std::nullopt;
  check_offloads(*interface, findings);
  if (has_provider) check_datapaths(settings, *interface, findings);
  return LocalStation{settings, *interface};
}

void follow() {
  Channel channel = channel_to_starter();
  HostReport report;
  std::optional<LocalStation> station = check_host(report.findings);
  report.can_probe = station.has_value();
  send_host_report(channel, report);
  if (station) serve(*station, channel, std::nullopt);
}

class Visit {
 public:
  explicit Visit(Options options) : options_{std::move(options)} {}

  /// Whether all is well.
  bool run() {
    if (options_.mode == Mode::kLead) {
      lead();
    } else if (examine_host()) {
      if (options_.mode == Mode::kListen) listen();
      if (options_.mode == Mode::kConnect) connect();
    }
    report_.print_total();
    return !report_.has_problems();
  }

 private:
  bool examine_host() {
    Findings findings;
    station_ = check_host(findings);
    report_.print(name_, findings);
    return station_.has_value();
  }

  void lead() {
    PeerProcess process;
    // It gets the environment before the checks have taken anything out of it.
    Channel channel = process.start(text(options_.remote_shell, ' ', options_.peer),
                                    {"--follower", text("--timeout=", options_.time_limit / 1ms, "ms")});
    examine_host();
    try {
      const HostReport peer = receive_host_report(channel);
      report_.print(options_.peer, peer.findings);
      if (peer.can_probe) examine_pair(channel);
      process.join();
    } catch (const std::exception& error) {
      report_lost_peer(error, text("`", options_.remote_shell, ' ', options_.peer,
                                   "` must run this program there, under the same path. Or start `uet-doctor --listen` "
                                   "there, and add --connect here."));
    }
  }

  void connect() try {
    Channel channel = connect_channel(station_->profile().ip, options_.peer, options_.port);
    examine_pair(channel);
  } catch (const std::exception& error) {
    report_lost_peer(error,
                     "Start the same version there with --listen, run the command that it prints, and let TCP reach "
                     "its port.");
  }

  void listen() {
    const net::Ip ip = station_->profile().ip;
    ChannelListener listener{{ip, options_.port}};
    std::cout << "Listening. On the other host, run: uet-doctor --connect --port " << options_.port << ' '
              << net::to_string(ip) << '\n'
              << std::flush;
    while (true) {
      ChannelListener::Caller caller = listener.accept();
      try {
        serve(*station_, caller.channel, caller.ip);
        std::cout << "Served " << net::to_string(caller.ip) << ", which has the findings about the path.\n";
        return;
      } catch (const std::exception& error) {
        std::cout << "Dropped " << net::to_string(caller.ip) << ": " << error.what() << '\n' << std::flush;
      }
    }
  }

  void examine_pair(Channel& channel) {
    RemoteStation remote{channel};
    if (station_) examine_path({name_, *station_, station_->profile()}, {options_.peer, remote, remote.profile()});
    remote.dismiss();
  }

  void examine_path(End here, End there) {
    Findings agreement;
    const bool can_meet = check_agreement(here, there, agreement);
    report_.print(here.name + "<->" + there.name, agreement);
    if (!can_meet) return;

    std::random_device random;
    const std::uint64_t token = std::uniform_int_distribution<std::uint64_t>{1}(random);
    here.ports = here.station.open(there.profile.ip, token);
    there.ports = there.station.open(here.profile.ip, token);
    for (const auto& [from, to] : {std::pair{&here, &there}, std::pair{&there, &here}}) {
      Findings findings;
      check_path(*from, *to, findings);
      report_.print(from->name + "->" + to->name, findings);
    }
  }

  void report_lost_peer(const std::exception& error, const std::string& remedy) {
    Findings findings;
    findings.problem("peer", text("the check could not be finished: ", error.what()), remedy);
    report_.print(options_.peer, findings);
  }

  Options options_;
  std::string name_ = host_name();
  Report report_;
  std::optional<LocalStation> station_;
};

int run_doctor(const Options& options) {
  if (options.mode == Mode::kHelp || options.mode == Mode::kVersion) {
    std::cout << (options.mode == Mode::kHelp ? kUsage : version_line() + '\n');
    return EXIT_SUCCESS;
  }
  std::signal(SIGPIPE, SIG_IGN);
  end_after(options.time_limit);
  if (options.mode != Mode::kFollow) return Visit{options}.run() ? EXIT_SUCCESS : EXIT_FAILURE;
  follow();
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace uet::doctor

int main(int argc, char** argv) {
  return uet::exit_status_of([&] { return uet::doctor::run_doctor(uet::doctor::parse_options(argc, argv)); });
}
