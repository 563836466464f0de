#pragma once

#include <deque>
#include <vector>

#include "bench/compare/referee.hpp"
#include "bench/compare/workload.hpp"

namespace uet::bench::compare {

enum Tag : std::uint64_t { kDataTag = 1, kCreditTag, kMarkTag, kStartTag, kGreetingTag, kFirstDecoyTag };

/// The way to one peer.
struct Route {
  Endpoint* endpoint = nullptr;
  fi_addr_t address = FI_ADDR_UNSPEC;
  /// The peer's `Workload::memory`.
  Window window;
};

/// What a process must poll to get further.
struct Need {
  /// Null if it cannot tell which.
  Endpoint* endpoint = nullptr;
  /// Whether a completion will come, which a sleep needs in order to end.
  bool is_completion = true;
};

/// One process's endpoints: the leader has one, and the follower one for each peer, each with its own queue.
class Station {
 public:
  Station(const Endpoint::Settings& settings, const Workload& workload, std::size_t peers, Referee& referee);

  void introduce(Channel& channel);
  void meet(Channel& channel);

  std::deque<Endpoint>& endpoints() noexcept { return endpoints_; }
  const std::deque<Endpoint>& endpoints() const noexcept { return endpoints_; }
  std::span<const Route> routes() const noexcept { return routes_; }
  std::uint64_t completions() const noexcept { return completions_; }

  void poll(Need need);
  void wait(const Operation& operation, Endpoint* endpoint) {
    while (operation.pending) poll({endpoint});
  }
  Endpoint& next_in_turn() noexcept;

  /// Sends an empty message.
  void signal(const Route& route, std::uint64_t tag);
  void post_for_signal(Operation& operation, const Route& route, std::uint64_t tag);

 private:
  const Workload& workload_;
  Referee& referee_;
  std::deque<Endpoint> endpoints_;
  std::vector<Route> routes_;
  std::size_t turn_ = 0;
  std::uint64_t completions_ = 0;
  std::uint64_t empty_polls_ = 0;
};

}  // namespace uet::bench::compare
