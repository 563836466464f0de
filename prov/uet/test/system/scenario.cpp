// uet-scenario: the two processes of those system tests that must watch a transfer from inside.
#include <algorithm>
#include <chrono>

#include "bench/counter_report.hpp"
#include "bench/pattern.hpp"
#include "bench/program.hpp"

namespace uet::bench {
namespace {

using namespace std::chrono_literals;

/// Only ends a test that would otherwise hang.
constexpr auto kPatience = 60s;

void require(bool condition, const char* claim) {
  if (!condition) throw std::runtime_error{std::string{"expected that "} + claim};
}

void await(Endpoint& endpoint, const char* claim, auto condition) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    require(std::chrono::steady_clock::now() < deadline, claim);
    endpoint.progress();
  }
}

/// The leader sends two messages, and after each both sides wait for their PDCs to close.
void run_idle(Pair& pair) {
  Endpoint endpoint = pair.connect("uet", kKiB);
  const auto open_pdcs = [&] { return endpoint.counters().at("open_pdcs"); };
  for (const std::string_view text : {"the first message", "the second message"}) {
    const Bytes message = std::as_bytes(std::span{text});
    const MutableBytes buffer = endpoint.memory().first(message.size());
    Operation operation;
    if (pair.is_leader()) {
      std::copy(message.begin(), message.end(), buffer.begin());
      endpoint.send(operation, buffer, 0);
    } else {
      endpoint.receive(operation, buffer, 0);
    }
    endpoint.wait(operation);
    require(std::equal(message.begin(), message.end(), buffer.begin()), "the message arrives intact");
    await(endpoint, "a PDC opens", [&] { return open_pdcs() > 0; });
    await(endpoint, "idle PDCs close", [&] { return open_pdcs() == 0; });
    pair.barrier(endpoint);
  }
}

/// Returns once later packets are in the buffer, which starts as zeros, and the first is not.
void await_later_bytes(Endpoint& endpoint, Bytes buffer) {
  const auto landed = [](std::byte byte) { return byte != std::byte{}; };
  const Bytes start = buffer.first(kKiB);
  const Bytes later = buffer.subspan(16 * kKiB, kMiB);
  await(endpoint, "later packets land", [&] { return std::all_of(later.begin(), later.end(), landed); });
  require(std::none_of(start.begin(), start.end(), landed), "the first packet is missing");
  std::cout << std::count_if(buffer.begin(), buffer.end(), landed) << " bytes landed ahead of the first\n";
}

/// The leader receives a message whose first packet a firewall drops until `release_command` is run.
void run_withheld(Pair& pair, const std::string& release_command) {
  Endpoint endpoint = pair.connect("uet", 64 * kMiB);
  const MutableBytes buffer = endpoint.memory();
  Operation operation;
  if (pair.is_leader()) {
    endpoint.receive(operation, buffer, 0);
    pair.barrier(endpoint);
    await_later_bytes(endpoint, buffer);
    require(operation.pending, "the receive waits for the first packet");
    require(std::system(release_command.c_str()) == 0, "the release command succeeds");
  } else {
    fill_with_pattern(buffer, 0);
    pair.barrier(endpoint);
    endpoint.send(operation, buffer, 0);
  }
  endpoint.wait(operation);
  verify_pattern(buffer, 0);
  pair.barrier(endpoint);
  report_counters(pair, endpoint, pair.is_leader() ? "receiver" : "sender");
}

class Scenario {
 public:
  explicit Scenario(CLI::App& app) {
    app.description("Plays both processes of a system test.");
    app.add_option("--scenario", name_)->required()->check(CLI::IsMember({"idle", "withheld"}));
    app.add_option("--release", release_command_, "The command that lets the withheld packet through");
  }

  void run(Pair& pair) const { name_ == "idle" ? run_idle(pair) : run_withheld(pair, release_command_); }

 private:
  std::string name_;
  std::string release_command_;
};

}  // namespace
}  // namespace uet::bench

int main(int argc, char** argv) { return uet::bench::run_as_pair<uet::bench::Scenario>(argc, argv); }
