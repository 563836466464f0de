#include <array>
#include <thread>

#include "bench/counter_report.hpp"
#include "bench/cpu_time.hpp"
#include "bench/pattern.hpp"
#include "test/system/scenarios/scenario.hpp"
#include "test/system/usage.hpp"

namespace uet::bench {
namespace {

constexpr std::size_t kMessages = 40;
constexpr std::size_t kMessageSize = 64;
constexpr std::size_t kMemorySize = kMessages * kMessageSize;
constexpr Duration kComputeTime = 2s;
/// Long enough for the provider's thread to have gone to sleep.
constexpr Duration kPauseBeforeRead = 200ms;

struct Computation {
  Time start;
  Time end;
  Duration provider_cpu_time;
};

Duration other_threads_cpu_time() { return cpu_time(CLOCK_PROCESS_CPUTIME_ID) - cpu_time(CLOCK_THREAD_CPUTIME_ID); }

MutableBytes slot(Endpoint& endpoint, std::size_t message) {
  return endpoint.memory().subspan(message * kMessageSize, kMessageSize);
}

void send_and_compute(Pair& pair, Endpoint& endpoint) {
  fill_with_pattern(endpoint.memory(), 0);
  pair.channel().send(endpoint.expose(endpoint.memory()));
  pair.barrier(endpoint);

  // Polling last leaves the provider's thread with no sign that it is about to be needed.
  endpoint.progress();
  std::array<Operation, kMessages> sends;
  for (std::size_t index = 0; index < kMessages; ++index) endpoint.send(sends[index], slot(endpoint, index), index);
  const Time start = now();
  const Duration cpu_time_before = other_threads_cpu_time();
  while (now() < start + kComputeTime) {
  }
  pair.channel().send(Computation{start, now(), other_threads_cpu_time() - cpu_time_before});
  for (const Operation& send : sends) endpoint.wait(send);
}

Time receive_all(Pair& pair, Endpoint& endpoint) {
  std::array<Operation, kMessages> receives;
  for (std::size_t index = 0; index < kMessages; ++index)
    endpoint.receive(receives[index], slot(endpoint, index), index);
  pair.barrier(endpoint);
  for (const Operation& receive : receives) endpoint.wait(receive);
  return now();
}

void observe(Pair& pair, Endpoint& endpoint) {
  const auto window = pair.channel().receive<Window>();
  const Time arrival = receive_all(pair, endpoint);
  verify_pattern(endpoint.memory(), 0);

  std::this_thread::sleep_for(kPauseBeforeRead);
  fill_with_pattern(endpoint.memory(), 1);
  Operation read;
  const Time read_start = now();
  endpoint.read(read, endpoint.memory(), window);
  endpoint.wait(read);
  const Time read_end = now();
  verify_pattern(endpoint.memory(), 0);

  const auto computation = pair.channel().receive<Computation>();
  report_time("last_arrival", arrival - computation.start);
  report_time("read", read_end - read_start);
  report_time("provider_cpu", computation.provider_cpu_time);
  require(arrival < computation.end, "every message arrives while its sender computes");
  require(read_end < computation.end, "the read is served while its target computes");
}

}  // namespace

void run_computing(Pair& pair) {
  Endpoint endpoint = pair.connect("uet", kMemorySize, FI_RMA);
  pair.is_leader() ? observe(pair, endpoint) : send_and_compute(pair, endpoint);
  pair.barrier(endpoint);
  report_counters(pair, endpoint, pair.is_leader() ? "receiver" : "sender");
}

}  // namespace uet::bench
