#include "bench/compare/tournament.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "bench/compare/bare_udp.hpp"
#include "bench/compare/fabric_player.hpp"
#include "bench/compare/udp_socket.hpp"

namespace uet::bench::compare {
namespace {

/// The new peers in a turn of first contacts.
constexpr std::size_t kNewPeers = 8;
/// A warm-up lasts this fraction of a turn.
constexpr int kWarmUpsPerTurn = 8;
constexpr std::uint64_t kLargestGrowth = 8;

struct DroppedOut : std::exception {
  explicit DroppedOut(Verdict cause) : verdict{std::move(cause)} {}
  Verdict verdict;
};

std::string numeric_host(const std::string& host, int family) {
  const char* loopback = family == AF_INET6 ? "::1" : "127.0.0.1";
  const auto address = SocketAddress::resolve(host.empty() ? loopback : host, family);
  return address ? address->numeric_host() : "";
}

/// However short the turns, a check must see every slot used again.
std::size_t opening_operations(const Workload& workload) {
  return workload.is_checked() ? 2 * workload.window() + 1 : std::min<std::size_t>(workload.window() / 4, 64);
}

double nanoseconds(Duration time) { return static_cast<double>(time.count()); }

}  // namespace

Tournament::Tournament(Pair& pair, const Plan& plan)
    : pair_{pair}, plan_{plan}, referee_{pair.channel(), pair.is_leader(), plan.patience} {
  // The leader looks the name up, because a host's own name often leads to its loopback.
  if (!pair.is_leader()) {
    usual_host_ = pair.channel().receive_string();
    ipv6_host_ = pair.channel().receive_string();
    return;
  }
  ipv6_host_ = numeric_host(pair.follower_host(), AF_INET6);
  usual_host_ = numeric_host(pair.follower_host(), AF_INET);
  if (usual_host_.empty()) usual_host_ = ipv6_host_;
  if (usual_host_.empty()) throw std::runtime_error{"cannot find an address of '" + pair.follower_host() + "'"};
  pair.channel().send_string(usual_host_);
  pair.channel().send_string(ipv6_host_);
}

void Tournament::follow() {
  for (Step step; (step = pair_.channel().receive<Step>()).kind != Step::Kind::kFinish;) take(step);
}

void Tournament::finish() { pair_.channel().send(Step{}); }

Verdict Tournament::order(const Step& step) {
  pair_.channel().send(step);
  return take(step);
}

Verdict Tournament::take(const Step& step) {
  if (step.kind == Step::Kind::kEnter) {
    seats_ = std::vector<Seat>(plan_.contenders.size());
    workload_.emplace(step.cell, plan_.window, plan_.checks_data, pair_.is_leader());
    return {};
  }
  Player* player = seats_.at(step.contender).player.get();
  if (step.kind == Step::Kind::kOpen) return open(step.contender);
  if (step.kind == Step::Kind::kPrepare) return referee_.judge(player, [&] { player->prepare(); });
  if (step.kind == Step::Kind::kPlay) return referee_.judge(player, [&] { player->play(step.run); });
  close(step.contender);
  return {};
}

std::size_t Tournament::peers() const noexcept {
  const Cell& cell = workload_->cell();
  return cell.metric == Metric::kFirstContact && cell.peers == 1 ? kNewPeers : cell.peers;
}

Verdict Tournament::open(std::size_t contender) {
  const Contender& chosen = plan_.contenders[contender];
  std::unique_ptr<Player>& player = seats_[contender].player;
  Verdict verdict = referee_.judge(nullptr, [&] {
    const std::string& host = workload_->cell().ipv6 ? ipv6_host_ : usual_host_;
    if (host.empty()) throw Cannot{"the host has no IPv6 address"};
    player = chosen.provider == kBareUdp ? open_bare_udp(chosen, host, *workload_, peers(), referee_)
                                         : open_fabric(chosen, host, *workload_, peers(), referee_);
  });
  if (verdict.is_done()) {
    player->introduce(pair_.channel());
    player->meet(pair_.channel());
  }
  return verdict;
}

void Tournament::close(std::size_t contender) {
  Seat& seat = seats_[contender];
  std::ostringstream lines;
  if (plan_.prints_counters && seat.player) {
    const char* side = pair_.is_leader() ? "first" : "second";
    const Counters counters = seat.player->counters();
    if (!counters.empty()) lines << side << ".provider " << seat.player->description() << '\n';
    for (const auto& [name, value] : counters) lines << side << '.' << name << ' ' << value << '\n';
  }
  seat.player.reset();
  // This also holds the leader until the follower's endpoints are gone.
  if (pair_.is_leader()) {
    seat.counters = lines.str() + pair_.channel().receive_string();
  } else {
    pair_.channel().send_string(lines.str());
  }
}

std::string Tournament::describe(std::size_t contender) {
  order({.kind = Step::Kind::kEnter, .cell = {.metric = Metric::kLatency}});
  const Verdict verdict = order({Step::Kind::kOpen, contender});
  if (!verdict.is_done()) {
    finish();
    throw std::runtime_error{plan_.contenders[contender].name + ": " + verdict.cause};
  }
  std::string description = seats_[contender].player->description();
  end_cell();
  return description;
}

std::string Tournament::end_cell() {
  std::string counters;
  for (std::size_t contender = 0; contender < seats_.size(); ++contender) {
    if (seats_[contender].player) order({Step::Kind::kClose, contender});
    counters += seats_[contender].counters;
  }
  seats_.clear();
  workload_.reset();
  return counters;
}

Outcome Tournament::take_turn(std::size_t cell, std::size_t contender) {
  if (!workload_) order({.kind = Step::Kind::kEnter, .cell = plan_.cells[cell]});
  Seat& seat = seats_[contender];
  if (seat.exit) return {*seat.exit};

  const bool is_first_contact = plan_.cells[cell].metric == Metric::kFirstContact;
  const bool is_fresh = !seat.player;
  Outcome outcome;
  try {
    if (is_fresh) {
      require({Step::Kind::kOpen, contender});
      require({Step::Kind::kPrepare, contender});
    }
    outcome = is_first_contact ? measure_first_contacts(contender) : measure_steady(contender, is_fresh);
    if (plan_.cells[cell].both_ways) {
      outcome.operations *= 2;
      outcome.bytes *= 2;
    }
    outcome.turn = figures_of(outcome);
  } catch (const DroppedOut& dropped) {
    seat.exit = outcome.verdict = dropped.verdict;
  }
  if (seat.exit || is_first_contact || plan_.contenders[contender].disturbs_others()) {
    order({Step::Kind::kClose, contender});
  }
  return outcome;
}

Verdict Tournament::require(const Step& step) {
  Verdict verdict = order(step);
  if (!verdict.is_done()) throw DroppedOut{verdict};
  return verdict;
}

Verdict Tournament::play(std::size_t contender, std::uint64_t operations, std::size_t first_peer) {
  if (!workload_->cell().is_stream()) referee_.laps().reserve(referee_.laps().size() + operations);
  const Run run{operations, first_peer, operations_played_};
  operations_played_ += operations;
  return require({.kind = Step::Kind::kPlay, .contender = contender, .run = run});
}

std::uint64_t Tournament::operations_to_fill(Duration length, std::uint64_t operations, Duration elapsed) const {
  const double wanted = static_cast<double>(operations) * nanoseconds(length) / nanoseconds(elapsed);
  return std::max<std::uint64_t>(std::llround(std::ceil(wanted)), peers());
}

Outcome Tournament::measure_steady(std::size_t contender, bool is_fresh) {
  Seat& seat = seats_[contender];
  const Duration warm_up = plan_.turn_length / kWarmUpsPerTurn;
  // The provider connects and fills its pools in the first run, whose time therefore says nothing.
  if (is_fresh) play(contender, std::max(peers(), opening_operations(*workload_)));
  if (seat.operations == 0) {
    for (std::uint64_t operations = peers(); seat.operations == 0;) {
      const Duration elapsed = play(contender, operations).elapsed;
      if (elapsed >= warm_up) seat.operations = operations_to_fill(plan_.turn_length, operations, elapsed);
      operations = std::min(operations * kLargestGrowth, operations_to_fill(warm_up * 2, operations, elapsed));
    }
  } else if (seat.operations >= kWarmUpsPerTurn) {
    // Others' turns have cooled the caches, and a connection that idles forgets its window.
    play(contender, std::max(seat.operations / kWarmUpsPerTurn, peers()));
  }

  for (;;) {
    const std::uint64_t operations = seat.operations;
    referee_.laps().clear();
    const Verdict verdict = play(contender, operations);
    seat.operations = operations_to_fill(plan_.turn_length, operations, verdict.elapsed);
    // A pause in the run before can have made this one far too short.
    if (verdict.elapsed >= plan_.turn_length / 2) return {verdict, operations, workload_->bytes_of_first(operations)};
  }
}

Outcome Tournament::measure_first_contacts(std::size_t contender) {
  Outcome outcome{.operations = peers(), .bytes = peers() * workload_->size_of(0)};
  referee_.laps().clear();
  for (std::size_t peer = 0; peer < peers(); ++peer) {
    const Verdict verdict = play(contender, 1, peer);
    outcome.verdict.elapsed += verdict.elapsed;
    outcome.verdict.cpu_time += verdict.cpu_time;
  }
  return outcome;
}

Turn Tournament::figures_of(const Outcome& outcome) {
  const Cell& cell = workload_->cell();
  // A ping and its pong are two messages.
  const double legs = cell.is_stream() || cell.is_one_sided() || cell.both_ways ? 1 : 2;
  const double operations = static_cast<double>(outcome.operations) * legs;
  const double bytes = static_cast<double>(outcome.bytes) * legs;
  Turn turn{.cpu_ns_per_operation = nanoseconds(outcome.verdict.cpu_time) / operations};
  if (bytes > 0) turn.cpu_ns_per_byte = nanoseconds(outcome.verdict.cpu_time) / bytes;
  if (cell.is_stream()) {
    turn.figure = (cell.metric == Metric::kRate ? operations * 1000 : bytes) / nanoseconds(outcome.verdict.elapsed);
    return turn;
  }

  std::vector<Duration>& laps = referee_.laps();
  std::ranges::sort(laps);
  const auto microseconds = [&](Duration lap) { return nanoseconds(lap) / legs / 1000; };
  const auto percentile = [&](std::size_t per_mille) { return microseconds(laps[laps.size() * per_mille / 1000]); };
  turn.figure = microseconds(std::ranges::fold_left(laps, Duration{}, std::plus{})) / static_cast<double>(laps.size());
  turn.p50_us = percentile(500);
  turn.p99_us = percentile(990);
  turn.p999_us = percentile(999);
  return turn;
}

}  // namespace uet::bench::compare
