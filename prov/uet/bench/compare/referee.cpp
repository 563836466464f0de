#include "bench/compare/referee.hpp"

#include "bench/cpu_time.hpp"
#include "util/quantity.hpp"

namespace uet::bench::compare {
namespace {

/// The other process has given up on this step.
struct Abandoned : std::exception {};

}  // namespace

Verdict Referee::judge(Player* player, const std::function<void()>& step) {
  patience_ = usual_patience_;
  player_ = player;
  ours_ = {};
  theirs_.reset();
  follower_is_ready_ = false;
  polled(true);
  attempt(step);
  channel_.send(Notice{.kind = ours_.kind, .cpu_time = ours_.cpu_time});
  channel_.send_string(ours_.cause);

  // A fault from now on would put the two out of step, so it ends the program.
  while (!theirs_) {
    while (player != nullptr && ours_.is_done() && !channel_.has_input()) player->idle();
    read_notice();
  }
  Verdict verdict = theirs_->kind > ours_.kind ? *theirs_ : ours_;
  verdict.cpu_time = ours_.cpu_time + theirs_->cpu_time;
  return verdict;
}

void Referee::attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const Abandoned&) {
    ours_ = {Verdict::Kind::kAbandoned};
  } catch (const Cannot& refusal) {
    ours_ = {Verdict::Kind::kCannot, refusal.what()};
  } catch (const std::exception& error) {
    ours_ = {Verdict::Kind::kFailed, std::string{error.what()} + (is_leader_ ? "" : " (second process)")};
  }
}

void Referee::start() {
  while (is_leader_ && !follower_is_ready_) {
    player_->idle();
    look_around();
  }
  polled(true);
  cpu_at_start_ = cpu_time(CLOCK_PROCESS_CPUTIME_ID);
  if (!is_leader_) channel_.send(Notice{.is_ready = true});
  started_ = last_lap_ = std::chrono::steady_clock::now();
}

void Referee::stop() {
  ours_.elapsed = std::chrono::steady_clock::now() - started_;
  ours_.cpu_time = cpu_time(CLOCK_PROCESS_CPUTIME_ID) - cpu_at_start_;
}

void Referee::look_around() {
  if (!theirs_ && channel_.has_input()) read_notice();
  if (theirs_ && !theirs_->is_done()) throw Abandoned{};

  // The target of one-sided operations sees no completions, so the follower leaves the judgement to a busy leader.
  if (!is_leader_ && !theirs_) return;
  const Time now = std::chrono::steady_clock::now();
  if (!quiet_since_) quiet_since_ = now;
  if (now - *quiet_since_ > patience_) {
    throw Stalled{"nothing completed for " + format_quantity(patience_.count(), kNanoseconds)};
  }
}

void Referee::read_notice() {
  const auto notice = channel_.receive<Notice>();
  if (notice.is_ready) {
    follower_is_ready_ = true;
  } else {
    theirs_ = Verdict{.kind = notice.kind, .cause = channel_.receive_string(), .cpu_time = notice.cpu_time};
  }
}

}  // namespace uet::bench::compare
