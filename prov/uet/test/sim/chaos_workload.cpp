#include "test/sim/chaos_workload.hpp"

#include "test/sim/failing_allocations.hpp"
#include "test/sim/fixture.hpp"
#include "test/sim/random_setup.hpp"
#include "test/tss/seeded_keys.hpp"
#include "util/memory.hpp"

namespace uet::test {
namespace {

constexpr std::uint64_t kReadableKey = 1;
constexpr std::uint64_t kCounterKey = 2;
constexpr std::size_t kLargestChaosMessage = 40 * kKiB;
/// Longer than the peer timeout.
constexpr Duration kLongestFreeze = 12s;
constexpr std::uint64_t kIncrementBy = 1;
constexpr ses::Atomic kIncrement{wire::AtomicOp::kSum, wire::AtomicType::kUint64};

/// Numbers that all start near their wrap would name a process's flows as those of the one before it.
sim::Network::Options network_for_restarts(std::uint64_t seed) {
  sim::Network::Options options = random_network(seed);
  options.near_wrap = false;
  return options;
}

}  // namespace

ChaosWorkload::ChaosWorkload(std::uint64_t seed)
    : network_{network_for_restarts(seed)},
      config_{random_config(network_.random())},
      region_{pattern(kLargestChaosMessage)} {
  config_.peer_timeout = 10s;
  if (below(8) == 0) config_.security.keys = std::make_shared<SeededKeys>(seed);
  network_.set_icmp(below(2) == 0);
  processes_.resize(2 + below(2));
  while (hosts_.size() < processes_.size()) {
    hosts_.push_back(&network_.add_host(config_));
    if (below(3) == 0) hosts_.back()->forget_peers();
    start(hosts_.size() - 1);
  }
  network_.set_rule([this](const sim::Packet& packet) {
    const std::size_t bit = 4 * sim::Host::number_of(packet.source.ip) + sim::Host::number_of(packet.destination.ip);
    return sim::Treatment{.drop = (cut_ >> bit & 1U) != 0};
  });
}

void ChaosWorkload::run() {
  {
    const FailingAllocations failures{network_.random()(),
                                      one_of<std::uint64_t>(network_.random(), {UINT64_MAX, 100, 15})};
    for (std::uint64_t steps = 20 + below(60); steps > 0; --steps) {
      act();
      if (below(12) == 0) disturb();
      if (below(3) == 0) pass_time(one_of<Duration>(network_.random(), {1us, 10us, 100us, 1ms, 10ms, 900ms}));
    }
  }
  settle();
  check();
  if (!testing::Test::HasFailure()) check_reachability();
}

ChaosWorkload::Operation& ChaosWorkload::begin(Role role, std::size_t host, std::size_t peer, std::uint64_t tag,
                                               std::size_t size) {
  return operations_.emplace_back(
      Operation{role, host, peer, processes_[host].life, processes_[peer].life, tag, Buffer(size)});
}

/// Forgets the newest operation unless it is accepted. Its buffer is then freed, so the sanitizer sees any use.
bool ChaosWorkload::offer(const std::function<bool()>& post) {
  bool accepted = false;
  if (!with_memory([&] { accepted = post(); }) || !accepted) operations_.pop_back();
  return accepted;
}

void ChaosWorkload::post_send(std::size_t from, std::size_t to, ses::Completes completes) {
  Operation& send = begin(Role::kSend, from, to, operations_.size(), 0);
  send.buffer = pattern(below(one_of<std::size_t>(network_.random(), {100, 4 * kKiB, kLargestChaosMessage})), send.tag);
  send.vouches = completes != ses::Completes::kWhenReusable;
  const iovec piece{send.buffer.data(), send.buffer.size()};
  offer([&] {
    return hosts_[from]->post({.to = hosts_[to]->address(),
                               .buffers = {&piece, 1},
                               .tagged = true,
                               .tag = send.tag,
                               .data = piece.iov_len,
                               .cookie = {&send},
                               .completes = completes,
                               .fence = below(16) == 0});
  });
}

void ChaosWorkload::post_receive(const Operation& send) {
  Operation& receive = begin(Role::kReceive, send.peer, send.host, send.tag, kLargestChaosMessage);
  const iovec piece{receive.buffer.data(), receive.buffer.size()};
  offer([&] {
    hosts_[receive.host]->post(
        ses::ReceiveRequest{.buffers = {&piece, 1}, .tagged = true, .tag = send.tag, .cookie = {&receive}});
    return true;
  });
}

void ChaosWorkload::post_access(std::size_t from, std::size_t to) {
  const bool reads = below(2) == 0;
  const std::size_t size = reads ? 1 + below(one_of<std::size_t>(network_.random(), {100, region_.size()})) : 8;
  Operation& access = begin(reads ? Role::kRead : Role::kIncrement, from, to, 0, size);
  const iovec results{access.buffer.data(), size};
  const iovec operand{const_cast<std::uint64_t*>(&kIncrementBy), sizeof kIncrementBy};
  offer([&] {
    return hosts_[from]->post_access({.to = hosts_[to]->address(),
                                      .access = reads ? ses::Access::kRead : ses::Access::kFetchingAtomic,
                                      .source = {&operand, reads ? 0U : 1U},
                                      .results = {&results, 1},
                                      .key = reads ? kReadableKey : kCounterKey,
                                      .length = size,
                                      .atomic = reads ? ses::Atomic{} : kIncrement,
                                      .cookie = {&access},
                                      .fence = below(16) == 0,
                                      .idempotent = reads && below(4) == 0});
  });
}

/// The one that the send's peer has posted in its present life.
const ChaosWorkload::Operation* ChaosWorkload::receive_for(const Operation& send) const noexcept {
  const auto found = std::ranges::find_if(operations_, [&](const Operation& each) {
    return each.role == Role::kReceive && each.tag == send.tag && is_alive(each);
  });
  return found == operations_.end() ? nullptr : &*found;
}

void ChaosWorkload::act() {
  using enum ses::Completes;
  const std::size_t from = below(hosts_.size());
  const std::size_t to = below(hosts_.size());
  if (const std::uint64_t choice = below(5); choice < 2 && !operations_.empty()) {
    const Operation& send = operations_[operations_.size() - 1 - below(std::min<std::size_t>(operations_.size(), 5))];
    if (send.role == Role::kSend && processes_[send.peer].running && !receive_for(send)) post_receive(send);
  } else if (processes_[from].running && choice < 4) {
    post_send(from, to, one_of(network_.random(), {kWhenReusable, kWhenDelivered, kWhenMatched}));
  } else if (processes_[from].running) {
    post_access(from, to);
  }
}

void ChaosWorkload::disturb() {
  const std::size_t host = below(hosts_.size());
  collect_completions();
  switch (below(6)) {
    case 0:
      hosts_[host]->crash();
      processes_[host].running = false;
      ++processes_[host].life;
      break;
    case 1:
      start(host);
      break;
    case 2:
      cut_ = network_.random()();
      break;
    case 3:
      hosts_[host]->freeze(one_of<Duration>(network_.random(), {1ms, 1s, kLongestFreeze}));
      break;
    case 4:
      pass_time(one_of<Duration>(network_.random(), {2s, 12s}));
      break;
    default:
      cut_ = 0;
  }
}

void ChaosWorkload::start(std::size_t host) {
  Process& process = processes_[host];
  process = {.life = process.life + 1};
  hosts_[host]->restart();
  const iovec readable{region_.data(), region_.size()};
  const iovec counter{&process.counter, sizeof process.counter};
  hosts_[host]->regions().add({.key = kReadableKey, .memory = {&readable, 1}, .readable = true, .idempotent = true});
  hosts_[host]->regions().add({.key = kCounterKey, .memory = {&counter, 1}, .readable = true, .writable = true});
}

void ChaosWorkload::pass_time(Duration time) {
  network_.run_for(time);
  collect_completions();
}

void ChaosWorkload::collect_completions() {
  for (sim::Host* host : hosts_) {
    for (const ses::Completion& completion : host->take_completions()) {
      Operation& operation = *static_cast<Operation*>(completion.cookie.context);
      ASSERT_FALSE(operation.ending) << "it ended twice";
      operation.ending = completion.status;
      const Buffer buffer = std::exchange(operation.buffer, {});
      if (completion.status != ses::Status::kOk) continue;
      if (operation.role == Role::kRead) {
        EXPECT_TRUE(std::equal(buffer.begin(), buffer.end(), region_.begin()));
      } else if (operation.role == Role::kReceive) {
        const Buffer expected = pattern(completion.data.value_or(1), operation.tag);
        EXPECT_EQ(completion.length, expected.size());
        EXPECT_TRUE(std::equal(expected.begin(), expected.end(), buffer.begin()));
      }
    }
  }
}

/// Ends the trouble, and gives every message a receive. What no message has matched by the end is cancelled.
void ChaosWorkload::settle() {
  cut_ = 0;
  collect_completions();
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    if (!processes_[host].running) start(host);
  }
  for (std::size_t i = 0; i < operations_.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
    if (operations_[i].role == Role::kSend && !receive_for(operations_[i])) post_receive(operations_[i]);
  }
  ASSERT_TRUE(network_.run_until_idle(3min));
  for (sim::Host* host : hosts_) host->with_inbox(&ses::Inbox::cancel_posted);
  collect_completions();
}

void ChaosWorkload::check() const {
  std::vector<std::uint64_t> fewest(hosts_.size());
  std::vector<std::uint64_t> most(hosts_.size());
  for (const Operation& operation : operations_) {
    EXPECT_TRUE(operation.ending || !is_alive(operation))
        << "an operation of role " << static_cast<int>(operation.role) << " hangs";
    const bool confirmed =
        operation.ending == ses::Status::kOk && operation.peer_life == processes_[operation.peer].life;
    if (operation.role == Role::kIncrement) {
      fewest[operation.peer] += confirmed;
      ++most[operation.peer];
    } else if (confirmed && operation.vouches) {
      EXPECT_EQ(receive_for(operation)->ending, ses::Status::kOk) << "message " << operation.tag << " was lost";
    }
  }
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    EXPECT_GE(processes_[host].counter, fewest[host]);
    EXPECT_LE(processes_[host].counter, most[host]);
    // A message that had come twice would still be among the unexpected.
    expect_no_state(*hosts_[host]);
  }
}

void ChaosWorkload::check_reachability() {
  network_.run_for(kLongestFreeze);
  const std::size_t first = operations_.size();
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    post_send(host, (host + 1) % hosts_.size(), ses::Completes::kWhenMatched);
    post_receive(operations_.back());
  }
  ASSERT_TRUE(network_.run_until_idle(3min));
  collect_completions();
  for (std::size_t i = first; i < operations_.size(); ++i) EXPECT_EQ(operations_[i].ending, ses::Status::kOk);
}

}  // namespace uet::test
