// The two ends of a stream. It flows in batches of half a window, and one batch is under way while the credit for the
// other returns. Where the target cannot see a batch end, an empty message, the mark, follows it.
//
// A step does all that it can without waiting, so one process can be both ends. It returns nothing when it is done.
#pragma once

#include <algorithm>
#include <optional>

#include "bench/compare/fabric_traffic.hpp"

namespace uet::bench::compare {

class Batches {
 public:
  explicit Batches(const Traffic& traffic)
      : operations_{traffic.count()},
        size_{traffic.slots() / 2},
        are_marked_{traffic.workload().cell().is_one_sided() || traffic.workload().cell().unexpected} {}

  std::uint64_t count() const noexcept { return (operations_ + size_ - 1) / size_; }
  std::uint64_t end_of(std::uint64_t batch) const noexcept { return std::min(operations_, (batch + 1) * size_); }
  bool are_marked() const noexcept { return are_marked_; }

 private:
  std::uint64_t operations_;
  std::size_t size_;
  bool are_marked_;
};

class StreamSource {
 public:
  explicit StreamSource(Traffic& traffic)
      : traffic_{traffic}, batches_{traffic}, next_{traffic.first()}, oldest_{traffic.first()} {}

  std::optional<Need> step() {
    Station& station = traffic_.station();
    const Route& signals = traffic_.signal_route();
    for (; batch_ < batches_.count(); ++batch_) {
      if (!has_credit_) {
        Operation& credit = traffic_.operations().credits[batch_ % 2];
        if (credit.pending) return Need{signals.endpoint};
        station.post_for_signal(credit, signals, kCreditTag);
        has_credit_ = true;
      }
      if (const auto need = start_up_to(batches_.end_of(batch_))) return need;
      // The last mark ends the run of a target, which must have served everything by then.
      const bool ends_target = batch_ + 1 == batches_.count() && traffic_.workload().cell().is_one_sided();
      if (ends_target && !retire_all()) return need_for_oldest();
      if (batches_.are_marked()) station.signal(signals, kMarkTag);
      has_credit_ = false;
    }
    if (!retire_all()) return need_for_oldest();
    if (std::ranges::any_of(traffic_.operations().credits, &Operation::pending)) return Need{signals.endpoint};
    return std::nullopt;
  }

 private:
  std::optional<Need> start_up_to(std::uint64_t end) {
    if (traffic_.is_uniform() && traffic_.injects_all()) {
      traffic_.skip(next_, traffic_.inject_up_to(next_, end));
      oldest_ = next_;
      if (next_.number < end) return Need{traffic_.route(next_).endpoint, false};
    }
    for (; next_.number < end; traffic_.advance(next_)) {
      if (next_.number - oldest_.number == traffic_.slots() && !retire_oldest()) return need_for_oldest();
      if (!traffic_.try_start(next_)) return Need{traffic_.route(next_).endpoint, false};
    }
    return std::nullopt;
  }

  bool retire_oldest() {
    if (traffic_.operations().started[oldest_.slot].pending) return false;
    traffic_.retire(oldest_);
    traffic_.advance(oldest_);
    return true;
  }

  bool retire_all() {
    while (oldest_.number < next_.number) {
      if (!retire_oldest()) return false;
    }
    return true;
  }

  Need need_for_oldest() const noexcept { return {traffic_.route(oldest_).endpoint}; }

  Traffic& traffic_;
  Batches batches_;
  std::uint64_t batch_ = 0;
  bool has_credit_ = false;
  Cursor next_;
  Cursor oldest_;
};

class StreamSink {
 public:
  /// Posts the first receives.
  explicit StreamSink(Traffic& traffic)
      : traffic_{traffic}, batches_{traffic}, posted_{traffic.first()}, accepted_{traffic.first()} {
    if (batches_.are_marked()) {
      post_for_mark(0);
      post_for_mark(1);
    } else {
      post_up_to(batches_.end_of(1));
    }
  }

  std::optional<Need> step() {
    for (; batch_ < batches_.count(); ++batch_) {
      if (traffic_.operations().marks[batch_ % 2].pending) return Need{};
      const std::uint64_t end = batches_.end_of(batch_);
      if (traffic_.workload().cell().is_one_sided()) {
        accept_accesses(end);
      } else if (!accept_messages(end)) {
        return Need{traffic_.route(accepted_).endpoint};
      }
      if (batches_.are_marked()) post_for_mark(batch_ + 2);
      traffic_.station().signal(traffic_.signal_route(), kCreditTag);
    }
    return std::nullopt;
  }

 private:
  void post_for_mark(std::uint64_t batch) {
    if (batch >= batches_.count()) return;
    traffic_.station().post_for_signal(traffic_.operations().marks[batch % 2], traffic_.signal_route(), kMarkTag);
  }

  void post_up_to(std::uint64_t end) {
    for (; posted_.number < end; traffic_.advance(posted_)) traffic_.post_receive(posted_);
  }

  bool accept_messages(std::uint64_t end) {
    post_up_to(end);
    const std::uint64_t posts_until = batches_.are_marked() ? end : traffic_.count();
    if (traffic_.is_uniform() && posted_.number < posts_until &&
        !traffic_.operations().receives[accepted_.slot].pending) {
      const std::size_t reposted =
          traffic_.repost_completed(accepted_, std::min(end - accepted_.number, posts_until - posted_.number));
      traffic_.skip(accepted_, reposted);
      traffic_.skip(posted_, reposted);
    }
    for (; accepted_.number < end; traffic_.advance(accepted_)) {
      if (traffic_.operations().receives[accepted_.slot].pending) return false;
      traffic_.accept(accepted_);
      post_up_to(std::min(posts_until, posted_.number + 1));
    }
    return true;
  }

  void accept_accesses(std::uint64_t end) {
    if (!traffic_.workload().is_checked()) return;
    for (; accepted_.number < end; traffic_.advance(accepted_)) traffic_.accept_access(accepted_);
  }

  Traffic& traffic_;
  Batches batches_;
  std::uint64_t batch_ = 0;
  Cursor posted_;
  Cursor accepted_;
};

}  // namespace uet::bench::compare
