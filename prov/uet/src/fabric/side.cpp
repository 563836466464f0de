#include "fabric/side.hpp"

namespace uet::fabric {

bool Side::has_counter(std::uint64_t events) const noexcept {
  for (std::size_t slot = 0; slot < counters_.size(); ++slot) {
    if (events & kEventsOfSlot[slot] && counters_[slot]) return true;
  }
  return false;
}

void Side::bind(CompletionQueue& queue, bool selective) noexcept {
  queue_ = Ref{queue};
  forced_flags_ = selective ? 0 : FI_COMPLETION;
}

void Side::bind(Counter& counter, std::uint64_t events) noexcept {
  for (std::size_t slot = 0; slot < counters_.size(); ++slot) {
    if (events & kEventsOfSlot[slot]) counters_[slot] = Ref{counter};
  }
}

void Side::for_each_progress_set(auto visit) const {
  if (queue_) visit(queue_->progress());
  for (const Ref<Counter>& counter : counters_) {
    if (counter) visit(counter->progress());
  }
}

void Side::join(Driver& joined) {
  for_each_progress_set([&](ProgressSet& set) { set.add(joined, this); });
}

void Side::leave(Driver* joined) noexcept {
  if (joined) for_each_progress_set([&](ProgressSet& set) { set.remove(*joined, this); });
  if (queue_) queue_->release(places_.exchange(0));
  queue_ = {};
  counters_ = {};
}

bool Side::take_place() noexcept {
  if (!queue_->takes_more()) return false;
  const std::size_t filled = places_filled_.load(std::memory_order_acquire);
  if (++places_taken_ - filled <= places_.load(std::memory_order_relaxed)) return true;
  const bool reserved = queue_->reserve(kPlacesAtOnce);
  if (reserved) {
    places_ += kPlacesAtOnce;
  } else {
    --places_taken_;
  }
  return reserved;
}

void Side::report(const ses::Completion& completion, fi_addr_t source, bool stranger_is_error,
                  const Counter* counted_already) const noexcept {
  const std::uint64_t asked = completion.cookie.flags;
  const bool succeeded = completion.status == ses::Status::kOk;
  const bool has_message = !completion.only_releases;
  const bool stranger = stranger_is_error && source == FI_ADDR_NOTAVAIL && succeeded && has_message;
  // A shared receive learns only now which queue it reports to. An inject must stay silent, so sends know already.
  const std::uint64_t forced = (asked & (FI_RECV | kUncounted)) == FI_RECV ? forced_flags_ : 0;

  if (queue_ && ((asked | forced) & FI_COMPLETION || !succeeded || stranger || completion.releases_buffer)) {
    const std::uint64_t kind =
        has_message || !succeeded ? asked & ~(FI_COMPLETION | kHasPlace | kUncounted | kHasReceipt) : 0;
    queue_->push({
        .fields = {.op_context = completion.cookie.context,
                   .flags = kind | (completion.data ? FI_REMOTE_CQ_DATA : 0) |
                            (completion.releases_buffer ? FI_MULTI_RECV : 0),
                   .len = completion.length,
                   .buf = completion.buffer,
                   .data = completion.data.value_or(0),
                   .tag = completion.tag},
        .overflow = completion.overflow,
        .source = source,
        .peer = completion.peer,
        .status = completion.status,
        .reports_stranger = stranger,
    });
  }
  if (asked & kHasPlace)
    places_filled_.store(places_filled_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  Counter* counter = counter_for(asked);
  if (counter && counter != counted_already && !(asked & kUncounted) && (has_message || !succeeded)) {
    counter->count(completion.status);
  }
}

void Side::report(const ses::RemoteAccess& access, fi_addr_t source) const noexcept {
  using ses::Access;
  const bool reads = access.access == Access::kRead || access.access == Access::kFetchingAtomic;
  const bool atomic = access.access == Access::kAtomic || access.access == Access::kFetchingAtomic;
  const std::uint64_t event = reads ? FI_REMOTE_READ : FI_REMOTE_WRITE;
  if (queue_ && access.data) {
    queue_->push({.fields = {.flags = event | (atomic ? FI_ATOMIC : FI_RMA) | FI_REMOTE_CQ_DATA,
                             .len = access.length,
                             .data = *access.data},
                  .source = source});
  }
  if (Counter* counter = counter_for(event)) counter->count(ses::Status::kOk);
}

}  // namespace uet::fabric
