// uet-scenario: the two processes of those system tests that must watch a transfer from inside.
#include <functional>
#include <map>

#include "bench/program.hpp"
#include "test/system/scenarios/scenario.hpp"

namespace uet::bench {
namespace {

class Scenario {
 public:
  explicit Scenario(CLI::App& app) {
    app.description("Plays both processes of a system test.");
    app.add_option("--scenario", name_)->required()->check(CLI::IsMember(&scenarios_));
    app.add_option("--release", release_command_, "The command that lets the withheld packet through");
    app.add_option("--count", count_, "Unexpected messages, or rounds of closing")->check(CLI::PositiveNumber);
    app.add_option("--size", size_, "The size of an unexpected message")
        ->transform(quantity_within({&kBytes, 1, kMiB}));
  }

  void run(Pair& pair) const { scenarios_.at(name_)(pair); }

 private:
  std::string name_;
  std::string release_command_;
  std::size_t count_ = 1;
  std::size_t size_ = kKiB;
  std::map<std::string, std::function<void(Pair&)>> scenarios_{
      {"closing", [this](Pair& pair) { run_closing(pair, count_); }},
      {"computing", run_computing},
      {"huge", run_huge},
      {"idle", run_idle},
      {"unexpected", [this](Pair& pair) { run_unexpected(pair, count_, size_); }},
      {"withheld", [this](Pair& pair) { run_withheld(pair, release_command_); }},
  };
};

}  // namespace
}  // namespace uet::bench

int main(int argc, char** argv) { return uet::bench::run_as_pair<uet::bench::Scenario>(argc, argv); }
