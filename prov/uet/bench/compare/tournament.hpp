#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "bench/compare/contender.hpp"
#include "bench/compare/referee.hpp"
#include "bench/compare/results.hpp"
#include "bench/compare/workload.hpp"
#include "bench/pair.hpp"

namespace uet::bench::compare {

/// What both processes make of their command line.
struct Plan {
  std::vector<Contender> contenders;
  std::vector<Cell> cells;
  Duration turn_length{};
  Duration patience{};
  std::size_t window = 1024;
  bool checks_data = false;
  bool prints_counters = false;
};

struct Outcome {
  Verdict verdict;
  /// Both directions count.
  std::uint64_t operations = 0;
  std::uint64_t bytes = 0;
  Turn turn;
};

/// Gives contenders their turns. The leader decides, and has the follower take the same steps.
///
/// Each cell has fresh endpoints, so that its figures do not depend on what ran before.
class Tournament {
 public:
  Tournament(Pair& pair, const Plan& plan);

  /// Returns when the leader has called `finish`.
  void follow();

  /// Finishes and throws if the contender cannot be used at all.
  std::string describe(std::size_t contender);
  Outcome take_turn(std::size_t cell, std::size_t contender);
  /// Closes the endpoints of the present cell. Returns uet's counters, if the plan asks for them.
  std::string end_cell();
  void finish();

 private:
  struct Step {
    enum class Kind : std::uint8_t { kEnter, kOpen, kPrepare, kPlay, kClose, kFinish };
    Kind kind = Kind::kFinish;
    std::size_t contender = 0;
    Cell cell;
    Run run;
  };

  struct Seat {
    std::unique_ptr<Player> player;
    /// How many operations fill a turn; 0 until that is known.
    std::uint64_t operations = 0;
    /// Once a contender has dropped out of a cell, it stays out.
    std::optional<Verdict> exit;
    std::string counters;
  };

  Verdict order(const Step& step);
  Verdict take(const Step& step);
  Verdict open(std::size_t contender);
  void close(std::size_t contender);
  std::size_t peers() const noexcept;

  /// These throw the verdict that is not "done".
  Verdict require(const Step& step);
  Verdict play(std::size_t contender, std::uint64_t operations, std::size_t first_peer = 0);
  std::uint64_t operations_to_fill(Duration length, std::uint64_t operations, Duration elapsed) const;
  Outcome measure_steady(std::size_t contender, bool is_fresh);
  Outcome measure_first_contacts(std::size_t contender);
  Turn figures_of(const Outcome& outcome);

  Pair& pair_;
  const Plan& plan_;
  Referee referee_;
  /// The follower's addresses. The first is IPv4 if it has such a one, and the second is IPv6 or empty.
  std::string usual_host_;
  std::string ipv6_host_;
  std::optional<Workload> workload_;
  std::vector<Seat> seats_;
  std::uint64_t operations_played_ = 0;
};

}  // namespace uet::bench::compare
