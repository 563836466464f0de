#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <vector>

#include "bench/pattern.hpp"
#include "test/system/scenarios/mapping.hpp"

namespace uet::bench {
namespace {

/// All but the first are injected. The rounds begin at each in turn, so some close before any packet has been answered.
constexpr std::array<std::size_t, 6> kSizes{40 * kKiB, kKiB, 0, 8, kKiB, 100};
constexpr std::size_t kSlotSize = kSizes.front();

MutableBytes closing_slot(Endpoint& endpoint, std::size_t message) {
  return endpoint.memory().subspan(message * kSlotSize, kSizes.at(message));
}

void send(Endpoint& endpoint, std::size_t first) {
  for (std::size_t message = first; message < kSizes.size(); ++message) {
    Operation operation;
    fill_with_pattern(closing_slot(endpoint, message), message);
    endpoint.send(operation, closing_slot(endpoint, message), message);
    endpoint.wait(operation);
  }
}

void receive(Endpoint& endpoint, std::size_t first) {
  for (std::size_t message = first; message < kSizes.size(); ++message) {
    Operation operation;
    endpoint.receive(operation, closing_slot(endpoint, message), message);
    await(endpoint, "no message is lost", [&] { return !operation.pending; });
    verify_pattern(closing_slot(endpoint, message), message);
  }
}

void exchange_and_close(Pair& pair, std::size_t round, Time& close_start) {
  // NOLINTNEXTLINE(misc-const-correctness): the call below changes it.
  Endpoint endpoint = pair.connect("uet", kSizes.size() * kSlotSize);
  (pair.is_leader() ? receive : send)(endpoint, round % kSizes.size());
  close_start = now();
}

/// Returns the time from the new process's last operation to its end.
Duration play_round_in_child(Pair& pair, std::size_t round) {
  const Mapping shared{sizeof(Time), MAP_SHARED};
  Time& close_start = *new (shared.bytes().data()) Time;
  const pid_t child = check_errno(::fork(), "fork");
  if (child == 0) {
    exchange_and_close(pair, round, close_start);
    std::exit(EXIT_SUCCESS);
  }
  int status = 0;
  check_errno(::waitpid(child, &status, 0), "waitpid");
  require(status == 0, "each process exits with success");
  return now() - close_start;
}

struct ExitTimes {
  Duration median;
  Duration slowest;
};

void report(const std::string& side, const ExitTimes& times) {
  report_time(side + ".median_exit", times.median);
  report_time(side + ".slowest_exit", times.slowest);
}

}  // namespace

void run_closing(Pair& pair, std::size_t rounds) {
  // libfabric takes longer to start than a round does, so it starts once, before the forks.
  pair.connect("uet", 0);
  std::vector<Duration> exits;
  exits.reserve(rounds);
  for (std::size_t round = 0; round < rounds; ++round) exits.push_back(play_round_in_child(pair, round));

  std::ranges::sort(exits);
  const ExitTimes times{exits[rounds / 2], exits.back()};
  if (pair.is_leader()) {
    report("receiver", times);
    report("sender", pair.channel().receive<ExitTimes>());
  } else {
    pair.channel().send(times);
  }
}

}  // namespace uet::bench
