#include "bench/flows/coordinator.hpp"

#include <cstdlib>
#include <thread>

#include "bench/flows/worker.hpp"
#include "tools/common/peer_process.hpp"
#include "util/wait.hpp"

namespace uet::bench::flows {
namespace {

/// Long enough for every worker to hear of the start before it comes.
constexpr Duration kNotice = 30ms;

struct Remote {
  std::string host;
  PeerProcess process;
  Channel channel;
};
using Remotes = std::vector<Remote>;

Remotes start_workers(const Plan& plan, const std::vector<std::string>& arguments) {
  Remotes remotes;
  for (const auto& host : plan.hosts()) {
    std::vector<std::string> worker_arguments{Worker::kHostOption, host};
    worker_arguments.insert(worker_arguments.end(), arguments.begin(), arguments.end());
    PeerProcess process;
    Channel channel = process.start(host == "localhost" ? "sh -c" : plan.remote_shell + " " + host, worker_arguments);
    remotes.push_back({host, process, std::move(channel)});
  }
  return remotes;
}

void exchange_addresses(const Plan& plan, Remotes& remotes) {
  std::vector<std::array<std::string, kSides.size()>> addresses(plan.flows.size());
  for (Remote& remote : remotes) {
    plan.for_each_end_on(remote.host,
                         [&](std::size_t flow, Side side) { addresses[flow][side] = remote.channel.receive_string(); });
  }
  for (Remote& remote : remotes) {
    plan.for_each_end_on(
        remote.host, [&](std::size_t flow, Side side) { remote.channel.send_string(addresses[flow][opposite(side)]); });
  }
}

void tell_all(Remotes& remotes, const auto& value) {
  for (Remote& remote : remotes) remote.channel.send(value);
}

/// Lets the workers go on when all have come to their next meeting. One that fails ends the wait for the others.
void hold_meeting(Remotes& remotes) {
  std::vector<pollfd> inputs;
  for (const Remote& remote : remotes) inputs.push_back({.fd = remote.channel.input_fd(), .events = POLLIN});
  for (std::size_t present = 0; present < remotes.size();) {
    wait_until(inputs, kNever);
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (inputs[index].revents == 0) continue;
      remotes[index].channel.receive<std::byte>();
      ++present;
    }
  }
  tell_all(remotes, std::byte{});
}

std::vector<Period> run_commands(const Plan& plan, Time origin) {
  std::vector<Period> periods;
  for (const Command& command : plan.commands) {
    std::this_thread::sleep_until(origin + command.time);
    const Duration start = std::chrono::steady_clock::now() - origin;
    // NOLINTNEXTLINE(bugprone-command-processor): it is the user's own shell command.
    if (std::system(command.line.c_str()) != 0) throw std::runtime_error{"this command failed: " + command.line};
    periods.push_back({start, std::chrono::steady_clock::now() - origin});
  }
  return periods;
}

void receive_results(const Plan& plan, Remote& remote, Results& results) {
  Channel& channel = remote.channel;
  results.least_cpu_share = std::min(results.least_cpu_share, channel.receive<double>());
  for (auto endpoints = channel.receive<std::size_t>(); endpoints > 0; --endpoints) {
    Counters& counters = results.counters[channel.receive_string()];
    results.provider = channel.receive_string();
    for (auto entries = channel.receive<std::size_t>(); entries > 0; --entries) {
      const std::string name = channel.receive_string();
      counters[name] = channel.receive<std::uint64_t>();
    }
  }
  plan.for_each_end_on(remote.host, [&](std::size_t flow, Side /*side*/) {
    auto arrivals = channel.receive_all<Arrival>();
    if (!arrivals.empty()) results.arrivals[flow] = std::move(arrivals);
  });
}

}  // namespace

Results coordinate(const Plan& plan, const std::vector<std::string>& arguments) {
  Remotes remotes = start_workers(plan, arguments);
  exchange_addresses(plan, remotes);
  hold_meeting(remotes);

  // Only the time of day means the same on every host.
  const Time origin = std::chrono::steady_clock::now() + kNotice;
  tell_all(remotes, std::chrono::system_clock::time_point{std::chrono::system_clock::now() + kNotice});
  Results results{.commands = run_commands(plan, origin)};
  tell_all(remotes, true);  // The commands have ended.
  hold_meeting(remotes);

  results.arrivals.resize(plan.flows.size());
  for (Remote& remote : remotes) receive_results(plan, remote, results);
  hold_meeting(remotes);
  for (const Remote& remote : remotes) remote.process.join();
  return results;
}

}  // namespace uet::bench::flows
