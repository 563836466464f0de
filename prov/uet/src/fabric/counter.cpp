#include "fabric/counter.hpp"

#include "fabric/wait_set.hpp"

namespace uet::fabric {
namespace {

template <auto kChange, Counter::Kind kKind>
void change(Counter& counter, std::uint64_t amount) {
  (counter.*kChange)(kKind, amount);
  counter.domain().triggers().run();
}

constinit fi_ops_cntr counter_ops{
    .size = sizeof(fi_ops_cntr),
    .read = thunk<&Counter::read>,
    .readerr = thunk<&Counter::read_errors>,
    .add = thunk<change<&Counter::add, Counter::Kind::kSuccesses>>,
    .set = thunk<change<&Counter::set, Counter::Kind::kSuccesses>>,
    .wait = thunk<&Counter::wait>,
    .adderr = thunk<change<&Counter::add, Counter::Kind::kErrors>>,
    .seterr = thunk<change<&Counter::set, Counter::Kind::kErrors>>,
};

}  // namespace

Counter::Counter(Domain& domain, const fi_cntr_attr& attr, void* context)
    : Object{FI_CLASS_CNTR, context, {.ops = &counter_ops}},
      domain_{domain},
      wait_{attr.wait_obj, attr.wait_set, this} {
  if (attr.events != FI_CNTR_EVENTS_COMP) fail(FI_ENOSYS, "counters count completions only");
  check_flags(attr.flags, 0);
}

void Counter::set(Kind kind, std::uint64_t amount) noexcept {
  value(kind) = amount;
  if (kind == Kind::kErrors) known_errors_ = amount;
  changed();
}

std::uint64_t Counter::read() {
  make_progress();
  const std::uint64_t successes = successes_;
  known_successes_.store(successes, std::memory_order_relaxed);
  return successes;
}

std::uint64_t Counter::read_errors() {
  make_progress();
  const std::uint64_t errors = errors_;
  known_errors_.store(errors, std::memory_order_relaxed);
  return errors;
}

int Counter::wait(std::uint64_t threshold, int timeout) {
  const auto is_over = [&, known = known_errors_.load()] { return successes_ >= threshold || errors_ != known; };
  if (!is_over()) make_progress();
  if (timeout != 0 && !is_over()) {
    const auto deadline = WaitObject::deadline_after(timeout);
    spinner_.spin_until(is_over, [this] { return make_progress(); });
    if (!is_over()) {
      hand_over();
      std::unique_lock lock{mutex_};
      watched_ = true;
      wait_.sleep(lock, deadline, is_over);
    }
  }
  const bool over = is_over();
  if (successes_ >= threshold) return 0;
  if (!over) return -FI_ETIMEDOUT;
  known_errors_ = errors_.load();
  return -FI_EAVAIL;
}

int Counter::try_wait() {
  if (WaitSet* set = wait_.set()) return set->try_wait();
  make_progress();
  std::unique_lock lock{mutex_};
  watched_ = true;
  const std::uint64_t successes = successes_;
  const std::uint64_t errors = errors_;
  const bool no_successes = known_successes_.exchange(successes) == successes;
  const bool no_errors = known_errors_.exchange(errors) == errors;
  const int result = wait_.arm(no_successes && no_errors);
  lock.unlock();
  if (result == 0) hand_over();
  return result;
}

bool Counter::has_news(std::uint64_t& mark) {
  make_progress();
  const std::uint64_t now = total();
  return std::exchange(mark, now) != now;
}

bool Counter::make_progress() {
  const bool heard = drivers().poll(false);
  domain_->triggers().run();
  return heard;
}

void Counter::notify() noexcept {
  const std::scoped_lock lock{mutex_};
  wait_.notify();
  watched_ = wait_.is_watched();
}

}  // namespace uet::fabric
