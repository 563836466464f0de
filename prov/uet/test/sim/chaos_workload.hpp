#pragma once

#include <deque>

#include "sim/network.hpp"

namespace uet::test {

/// A random job in which processes crash and restart, the network splits, and allocations fail. Any operation may
/// fail, but each ends exactly once, what succeeds is intact, and afterwards everybody can reach everybody.
class ChaosWorkload {
 public:
  explicit ChaosWorkload(std::uint64_t seed);

  /// Reports what goes wrong as failures of the current test.
  void run();
  sim::Network& network() noexcept { return network_; }
  const std::vector<sim::Host*>& hosts() const noexcept { return hosts_; }

 private:
  enum class Role : std::uint8_t { kSend, kReceive, kRead, kIncrement };
  struct Operation {
    Role role;
    std::size_t host;
    std::size_t peer;
    /// Of the process that posted it, and of its peer at that time.
    unsigned life;
    unsigned peer_life;
    std::uint64_t tag = 0;
    std::vector<std::byte> buffer;
    /// If it succeeds, the peer has the message.
    bool vouches = false;
    std::optional<ses::Status> ending;
  };
  struct Process {
    unsigned life = 0;
    bool running = true;
    std::uint64_t counter = 0;
  };

  std::uint64_t below(std::uint64_t bound) { return network_.random()() % bound; }
  Operation& begin(Role role, std::size_t host, std::size_t peer, std::uint64_t tag, std::size_t size);
  bool offer(const std::function<bool()>& post);
  void post_send(std::size_t from, std::size_t to, ses::Completes completes);
  void post_receive(const Operation& send);
  void post_access(std::size_t from, std::size_t to);
  bool is_alive(const Operation& operation) const noexcept { return operation.life == processes_[operation.host].life; }
  const Operation* receive_for(const Operation& send) const noexcept;
  void act();
  void disturb();
  void start(std::size_t host);
  void pass_time(Duration time);
  void collect_completions();
  void settle();
  void check() const;
  void check_reachability();

  sim::Network network_;
  core::Config config_;
  std::vector<sim::Host*> hosts_;
  std::vector<Process> processes_;
  std::vector<std::byte> region_;
  std::deque<Operation> operations_;
  /// A bit for each ordered pair of hosts between which nothing passes.
  std::uint64_t cut_ = 0;
};

}  // namespace uet::test
