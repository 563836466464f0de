#pragma once

#include <array>
#include <atomic>
#include <boost/circular_buffer.hpp>

#include "fabric/attributes.hpp"
#include "fabric/courtesy.hpp"
#include "fabric/domain.hpp"
#include "fabric/progress_set.hpp"
#include "fabric/spinner.hpp"
#include "fabric/wait_object.hpp"

namespace uet::fabric {

/// Thread-safe, since the helper thread writes to it too. It grows rather than overrun: Open MPI asks for 100 entries
/// however much it has in flight. It grows ahead of need, so that what would fill it can be held back if that fails.
class CompletionQueue final : public Object<CompletionQueue, fid_cq>, public EventSource {
 public:
  struct Entry {
    fi_cq_tagged_entry fields;  ///< Every other format is a prefix of this one.
    std::uint64_t overflow = 0;
    fi_addr_t source = FI_ADDR_NOTAVAIL;
    net::Address peer;
    ses::Status status = ses::Status::kOk;
    bool reports_stranger = false;  ///< A success that FI_SOURCE_ERR turns into an error.

    bool is_error() const noexcept { return status != ses::Status::kOk || reports_stranger; }
  };

  CompletionQueue(Domain& domain, fi_cq_attr& attr, void* context);

  const Domain& domain() const noexcept { return *domain_.get(); }
  ProgressSet& progress() noexcept { return progress_; }
  void push(const Entry& entry) noexcept;

  /// False while it has little room left, and cannot grow.
  bool has_room() noexcept { return !is_short_.load(std::memory_order_relaxed) || lock_and_grow(); }
  /// False also while the application is too far behind with reading it.
  bool takes_more() noexcept { return !is_at_limit_.load(std::memory_order_relaxed) && has_room(); }
  /// Keeps that many more places free, until they are released. False for lack of memory.
  [[nodiscard]] bool reserve(std::size_t places) noexcept;
  void release(std::size_t places) noexcept;

  int control(int command, void* argument) const { return wait_.control(command, argument); }
  int try_wait();
  bool has_news(std::uint64_t& mark) override;
  void hand_over() override { progress_.hand_over(); }

  /// `sources` may be null.
  ssize_t read(void* buffer, std::size_t count, fi_addr_t* sources);
  ssize_t wait_and_read(void* buffer, std::size_t count, fi_addr_t* sources, const void* condition, int timeout);
  ssize_t read_error(fi_cq_err_entry* error, std::uint64_t flags);
  void signal();

 private:
  bool is_empty() const noexcept { return !has_entries_.load(std::memory_order_relaxed); }
  bool make_progress();
  std::size_t wanted_capacity() const noexcept;
  bool grow() noexcept;
  bool lock_and_grow() noexcept;
  void publish_state() noexcept;
  void drop_front(std::size_t count) noexcept;
  ssize_t take(void* buffer, std::size_t count, fi_addr_t* sources) noexcept;
  void fill_error(const Entry& entry, Bytes data, int fi_errno, fi_cq_err_entry& error) noexcept;

  Ref<Domain> domain_;
  std::size_t entry_size_;
  std::size_t limit_;
  ProgressSet progress_;
  Spinner spinner_;
  Courtesy courtesy_;
  /// These let the usual answers skip the lock.
  std::atomic<bool> has_entries_ = false;
  std::atomic<bool> is_short_ = false;
  std::atomic<bool> is_at_limit_ = false;

  std::mutex mutex_;
  boost::circular_buffer<Entry> entries_;
  std::size_t reserved_ = 0;
  /// Memory ran out, and an entry was lost.
  bool overrun_ = false;
  alignas(std::max_align_t) std::array<char, kMaxErrorData> lent_data_{};
  WaitObject wait_;
};

}  // namespace uet::fabric
