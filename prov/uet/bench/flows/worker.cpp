#include "bench/flows/worker.hpp"

#include "bench/cpu_time.hpp"
#include "bench/cpus.hpp"
#include "bench/flows/fabric_link.hpp"
#include "bench/flows/socket_link.hpp"
#include "bench/udp_sockets.hpp"

namespace uet::bench::flows {
namespace {

constexpr Duration kLookInterval = 1ms;
constexpr Duration kLargestClockOffset = 10s;

/// The kernel reports twice what was set.
int receive_buffer_of(int socket) noexcept { return socket_option(socket, SO_RCVBUF) / 2; }

/// Leaves this process's UDP sockets as a smaller net.core.rmem_max would have.
void limit_receive_buffers(int limit) {
  for (const int socket : udp_sockets()) {
    if (receive_buffer_of(socket) <= limit) continue;
    check_errno(setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &limit, sizeof limit), "SO_RCVBUF");
  }
}

int largest_receive_buffer() {
  int largest = 0;
  for (const int socket : udp_sockets()) largest = std::max(largest, receive_buffer_of(socket));
  return largest;
}

}  // namespace

Worker::Worker(const Plan& plan, std::string host, Channel channel)
    : plan_{plan}, host_{std::move(host)}, channel_{std::move(channel)} {}

void Worker::poll_until(const char* what, auto is_done) {
  const Time deadline = std::chrono::steady_clock::now() + plan_.timeout;
  while (!is_done()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error{std::string{what} + " within --timeout"};
    if (plan_.yields) sched_yield();
    for (auto& [name, endpoint] : endpoints_) endpoint.progress();
  }
}

bool Worker::has_word() {
  const Time now = std::chrono::steady_clock::now();
  if (now < next_look_) return false;
  next_look_ = now + kLookInterval;
  return channel_.has_input();
}

void Worker::meet() {
  channel_.send(std::byte{});
  poll_until("the other hosts did not finish", [this] { return has_word(); });
  channel_.receive<std::byte>();
}

void Worker::run() {
  const auto hosts = plan_.hosts();
  const auto cpus = allowed_cpus();
  pin_to(cpus[(std::ranges::find(hosts, host_) - hosts.begin()) % cpus.size()]);
  open_endpoints();
  open_ends();
  connect();
  meet();
  play();
  meet();
  send_results();
  meet();
}

void Worker::open_endpoints() {
  struct Needs {
    std::size_t memory_size = 0;
    std::size_t sends = 0;
    std::size_t receives = 0;
  };
  std::map<std::string, Needs> all_needs;
  plan_.for_each_end_on(host_, [&](std::size_t index, Side side) {
    const Flow& flow = plan_.flows[index];
    if (flow.socket_congestion) return;
    const FabricLink::Shape shape{flow, side, plan_.checks_data};
    Needs& needs = all_needs[flow.endpoints[side]];
    needs.memory_size += shape.memory_size();
    needs.sends += shape.sends;
    needs.receives += shape.receives;
  });
  for (const auto& [name, needs] : all_needs) {
    Endpoint::Settings settings{
        .provider = plan_.provider, .host = host_, .host_is_local = true, .memory_size = needs.memory_size};
    // With a domain each, the providers' threads would outnumber this one and crowd it off its core.
    if (!endpoints_.empty()) settings.sibling = &endpoints_.begin()->second;
    if (plan_.receive_buffer)
      settings.before_enable = [limit = *plan_.receive_buffer] { limit_receive_buffers(limit); };
    const std::size_t depth = endpoints_.try_emplace(name, std::move(settings)).first->second.queue_depth();
    if (std::max(needs.sends, needs.receives) > depth) {
      throw std::runtime_error{"the windows at " + name + " hold more than the " + std::to_string(depth) +
                               " messages that an endpoint can queue; lower --window or raise --size"};
    }
  }
  if (plan_.receive_buffer && !endpoints_.empty() && largest_receive_buffer() != *plan_.receive_buffer) {
    throw std::runtime_error{"--receive-buffer had no effect: the largest UDP receive buffer has " +
                             std::to_string(largest_receive_buffer()) + " bytes"};
  }
}

void Worker::open_ends() {
  std::map<std::string, std::size_t> memory_taken;
  plan_.for_each_end_on(host_, [&](std::size_t index, Side side) {
    const Flow& flow = plan_.flows[index];
    if (flow.socket_congestion) {
      ends_.emplace_back(flow, side, std::make_unique<SocketLink>(flow, side, plan_.checks_data));
      return;
    }
    const FabricLink::Shape shape{flow, side, plan_.checks_data};
    Endpoint& endpoint = endpoints_.at(flow.endpoints[side]);
    std::size_t& taken = memory_taken[flow.endpoints[side]];
    const MutableBytes memory = endpoint.memory().subspan(taken, shape.memory_size());
    taken += memory.size();
    ends_.emplace_back(flow, side, std::make_unique<FabricLink>(endpoint, memory, shape, index));
  });
}

void Worker::connect() {
  for (FlowEnd& end : ends_) channel_.send_string(end.link().address());
  // Every worker goes through the flows in one order, senders first, so no two wait for each other.
  for (FlowEnd& end : ends_) end.link().connect(channel_.receive_string());
  if (plan_.starts_cold) return;
  poll_until("the flows did not connect", [this] {
    has_word();
    return std::ranges::count_if(ends_, &FlowEnd::greet) == std::ssize(ends_);
  });
}

void Worker::play() {
  const auto wait = channel_.receive<std::chrono::system_clock::time_point>() - std::chrono::system_clock::now();
  const Time origin = std::chrono::steady_clock::now() + wait;
  if (std::chrono::abs(wait) > kLargestClockOffset) throw std::runtime_error{"the hosts' clocks differ too much"};
  const Time began = std::chrono::steady_clock::now();
  const Duration cpu_time_before = cpu_time(CLOCK_THREAD_CPUTIME_ID);
  bool commands_have_ended = false;
  poll_until("the flows did not finish", [&] {
    if (has_word()) commands_have_ended = channel_.receive<bool>();
    const auto step = [&](FlowEnd& end) { return end.step(origin, commands_have_ended); };
    return std::ranges::count_if(ends_, step) == std::ssize(ends_) && commands_have_ended;
  });
  cpu_share_ = std::chrono::duration<double>{cpu_time(CLOCK_THREAD_CPUTIME_ID) - cpu_time_before} /
               (std::chrono::steady_clock::now() - began);
}

void Worker::send_results() {
  channel_.send(cpu_share_);
  channel_.send(endpoints_.size());
  for (const auto& [name, endpoint] : endpoints_) {
    channel_.send_string(name);
    channel_.send_string(endpoint.description());
    const Counters counters = endpoint.counters();
    channel_.send(counters.size());
    for (const auto& [counter, value] : counters) {
      channel_.send_string(counter);
      channel_.send(value);
    }
  }
  for (const FlowEnd& end : ends_) channel_.send_all(end.arrivals());
}

}  // namespace uet::bench::flows
