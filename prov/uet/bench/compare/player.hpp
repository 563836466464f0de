#pragma once

#include <stdexcept>
#include <string>

#include "bench/endpoint.hpp"
#include "tools/common/channel.hpp"

namespace uet::bench::compare {

/// The contender cannot do this cell, which is no failure.
struct Cannot : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One timed stretch of traffic.
struct Run {
  std::uint64_t operations = 1;
  /// Operations go to the peers in turn, from this one on.
  std::size_t first_peer = 0;
  /// Patterns count on from the earlier runs, so that data left by one of them never passes a check.
  std::uint64_t first_pattern = 0;
};

/// One contender's endpoints or sockets in one process, set up for one cell. Both processes make the same calls.
class Player {
 public:
  Player() = default;
  Player(const Player&) = delete;
  Player& operator=(const Player&) = delete;
  virtual ~Player() = default;

  /// These two pass the addresses, and nothing crosses the network yet.
  virtual void introduce(Channel& channel) = 0;
  virtual void meet(Channel& channel) = 0;
  /// Any traffic that must come before the runs.
  virtual void prepare() {}
  /// Starts and stops the referee's clock. The leader's half returns only when everything has arrived.
  virtual void play(const Run& run) = 0;
  /// Serves the other process, which may not have finished yet.
  virtual void idle() {}

  virtual std::string description() const = 0;
  virtual Counters counters() const { return {}; }
};

}  // namespace uet::bench::compare
