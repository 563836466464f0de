#pragma once

#include <atomic>
#include <limits>

#include "fabric/domain.hpp"
#include "fabric/progress_set.hpp"
#include "fabric/spinner.hpp"
#include "fabric/wait_object.hpp"

namespace uet::fabric {

/// Thread-safe. Counting takes no lock unless a thread or a triggered operation waits for it.
class Counter final : public Object<Counter, fid_cntr>, public EventSource {
 public:
  enum class Kind : std::uint8_t { kSuccesses, kErrors };
  static constexpr std::uint64_t kNoThreshold = std::numeric_limits<std::uint64_t>::max();

  Counter(Domain& domain, const fi_cntr_attr& attr, void* context);

  Domain& domain() const noexcept { return *domain_.get(); }
  ProgressSet& progress() noexcept { return progress_; }
  /// For the counter of a region, which any endpoint may serve.
  void drive_whole_domain() noexcept { drives_domain_ = true; }

  /// These three leave the operations that they trigger for `Triggers::run`, and so may be called under any lock.
  void count(ses::Status status) noexcept { add(status == ses::Status::kOk ? Kind::kSuccesses : Kind::kErrors, 1); }
  void add(Kind kind, std::uint64_t amount) noexcept {
    value(kind) += amount;
    changed();
  }
  void set(Kind kind, std::uint64_t amount) noexcept;

  /// What thresholds are compared with.
  std::uint64_t total() const noexcept { return successes_ + errors_; }
  /// Has the domain's triggers told when the total gets there.
  void set_next_threshold(std::uint64_t threshold) noexcept { next_threshold_ = threshold; }

  std::uint64_t read();
  std::uint64_t read_errors();
  int wait(std::uint64_t threshold, int timeout);

  int control(int command, void* argument) const { return wait_.control(command, argument); }
  void before_close() const noexcept { domain_->triggers().settle(); }
  int try_wait();
  bool has_news(std::uint64_t& mark) override;
  void hand_over() override { drivers().hand_over(); }

 private:
  std::atomic<std::uint64_t>& value(Kind kind) noexcept { return kind == Kind::kErrors ? errors_ : successes_; }
  ProgressSet& drivers() noexcept { return drives_domain_ ? domain_->drivers() : progress_; }
  bool make_progress();
  void changed() noexcept {
    if (total() >= next_threshold_) domain_->triggers().release(*this);
    if (watched_) notify();
  }
  void notify() noexcept;

  Ref<Domain> domain_;
  ProgressSet progress_;
  std::atomic<bool> drives_domain_ = false;
  std::atomic<std::uint64_t> successes_ = 0;
  std::atomic<std::uint64_t> errors_ = 0;
  std::atomic<std::uint64_t> next_threshold_ = kNoThreshold;
  /// What the application knows of. The helper thread may count between its last look and its wait.
  std::atomic<std::uint64_t> known_successes_ = 0;
  std::atomic<std::uint64_t> known_errors_ = 0;
  /// Set before a waiter looks at the values, and read after they change, so that one sees the other.
  std::atomic<bool> watched_ = true;

  std::mutex mutex_;
  Spinner spinner_;
  WaitObject wait_;
};

}  // namespace uet::fabric
