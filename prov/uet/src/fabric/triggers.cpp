#include "fabric/triggers.hpp"

#include "fabric/counter.hpp"

namespace uet::fabric {

Triggers::Triggers(HelperThread& helper) : helper_{helper} {}
Triggers::~Triggers() = default;

void Triggers::add(Counter& counter, std::uint64_t threshold, Trigger trigger) {
  trigger.counter = Ref{counter};
  {
    const std::scoped_lock lock{mutex_};
    waiting_[{&counter, threshold}].push_back(std::move(trigger));
    ++count_;
  }
  release(counter);
  run();
}

void Triggers::release(Counter& counter) noexcept {
  const std::scoped_lock lock{mutex_};
  auto next = waiting_.lower_bound({&counter, 0});
  for (; next != waiting_.end() && next->first.first == &counter; next = waiting_.erase(next)) {
    auto& [key, triggers] = *next;
    // Stored before the total is read, so that a count in between is seen by one of the two threads.
    counter.set_next_threshold(key.second);
    if (counter.total() < key.second) return;
    for (Trigger& trigger : triggers) trigger.counter = {};
    due_.splice(due_.end(), triggers);
    // The caller may be a post that the application follows with no other call.
    if (!has_due_.exchange(true)) helper_.wake();
  }
  counter.set_next_threshold(Counter::kNoThreshold);
}

std::list<Trigger> Triggers::withdraw(const std::function<bool(const Trigger&)>& matches) {
  std::list<Trigger> taken;
  const auto take_from = [&](std::list<Trigger>& triggers) {
    for (auto next = triggers.begin(); next != triggers.end();) {
      const auto each = next++;
      if (matches(*each)) taken.splice(taken.end(), triggers, each);
    }
  };
  {
    const std::scoped_lock no_starts{run_mutex_};
    const std::scoped_lock lock{mutex_};
    take_from(due_);
    for (auto& [key, triggers] : waiting_) take_from(triggers);
    std::erase_if(waiting_, [](const auto& entry) { return entry.second.empty(); });
    count_ -= taken.size();
  }
  wake_helper_if_due();
  return taken;
}

void Triggers::settle() noexcept {
  {
    const std::scoped_lock no_starts{run_mutex_};
    receipts_.settle();
  }
  wake_helper_if_due();
}

/// Its attempt to run may have found the lock taken.
void Triggers::wake_helper_if_due() noexcept {
  if (has_due_) helper_.wake();
}

void Triggers::run_due() noexcept {
  while (has_due_) {
    const std::unique_lock running{run_mutex_, std::try_to_lock};
    if (!running) return;
    const bool all_started = start_all();
    helper_.keep_ticking(!all_started);
    if (!all_started) return;
  }
}

/// False if one must wait for room or for memory.
bool Triggers::start_all() noexcept {
  while (true) {
    std::list<Trigger> first;
    std::unique_lock lock{mutex_};
    if (due_.empty()) {
      has_due_ = false;
      return true;
    }
    first.splice(first.end(), due_, due_.begin());
    lock.unlock();

    if (guard<int>([&] { return first.front().start() ? 0 : -FI_EAGAIN; }) != 0) {
      lock.lock();
      due_.splice(due_.begin(), first);
      return false;
    }
    std::ignore = first.front().receipt.release();
    --count_;
  }
}

}  // namespace uet::fabric
