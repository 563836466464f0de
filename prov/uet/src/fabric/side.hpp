#pragma once

#include "fabric/address_vector.hpp"
#include "fabric/completion_queue.hpp"
#include "fabric/counter.hpp"

namespace uet::fabric {

// A cookie's flags are those of its completion entry, FI_COMPLETION if that was asked for, and these.
/// A transmit that has a place kept for it in the queue.
inline constexpr std::uint64_t kHasPlace = std::uint64_t{1} << 61U;
/// Neither the endpoint's counters nor its default of reporting every success apply.
inline constexpr std::uint64_t kUncounted = std::uint64_t{1} << 62U;
/// The owner is a Receipt. Otherwise it is the Side of a transmit, and null for a receive.
inline constexpr std::uint64_t kHasReceipt = std::uint64_t{1} << 63U;

/// A transmit or a receive context: where its operations go, and where they are reported.
class Side {
 public:
  static constexpr std::uint64_t kTransmitEvents = FI_SEND | FI_READ | FI_WRITE;
  static constexpr std::uint64_t kReceiveEvents = FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE;

  bool has_queue() const noexcept { return static_cast<bool>(queue_); }
  bool has_counter(std::uint64_t events) const noexcept;
  bool reports_somewhere() const noexcept { return has_queue() || has_counter(kTransmitEvents | kReceiveEvents); }
  void bind(CompletionQueue& queue, bool selective) noexcept;
  void bind(Counter& counter, std::uint64_t events) noexcept;
  /// FI_COMPLETION, unless completion is selective.
  std::uint64_t forced_flags() const noexcept { return forced_flags_; }

  /// Makes reading the queue or a counter drive `driver`.
  void join(Driver& joined);
  /// Lets go of the queue and the counters.
  void leave(Driver* joined) noexcept;

  bool has_room() const noexcept { return !queue_ || queue_->has_room(); }
  bool takes_more() const noexcept { return !queue_ || queue_->takes_more(); }
  /// False if the driver has no room for it, or the queue none for its entry.
  [[nodiscard]] bool send(auto& request) {
    if (!(request.cookie.flags & FI_COMPLETION) || !queue_) return driver->send(request);
    std::unique_ptr<Side, GiveBackPlace> place{take_place() ? this : nullptr};
    request.cookie.flags |= kHasPlace;
    return place && driver->send(request) && place.release();
  }

  /// `counted_already` is spared a second count.
  void report(const ses::Completion& completion, fi_addr_t source = FI_ADDR_NOTAVAIL, bool stranger_is_error = false,
              const Counter* counted_already = nullptr) const noexcept;
  void report(const ses::RemoteAccess& access, fi_addr_t source) const noexcept;

  /// One of these is set once the side may post.
  Driver* driver = nullptr;
  Receiver* receiver = nullptr;
  /// Atomic for a shared receive context, whose endpoints come and go.
  std::atomic<const AddressVector*> addresses = nullptr;
  std::uint64_t max_size = 0;
  std::uint64_t refused_flags = 0;
  bool ordered = false;
  bool directed = false;
  ses::QueueIndex queue_index = 0;
  /// Whether completions reach it. Guarded by the driver's lock.
  bool listening = false;

 private:
  static constexpr std::array<std::uint64_t, 3> kEventsOfSlot{FI_SEND | FI_RECV, FI_READ | FI_REMOTE_READ,
                                                              FI_WRITE | FI_REMOTE_WRITE};

  static constexpr std::size_t kPlacesAtOnce = 256;

  struct GiveBackPlace {
    void operator()(Side* side) const noexcept { --side->places_taken_; }
  };

  bool take_place() noexcept;
  Counter* counter_for(std::uint64_t event) const noexcept {
    return counters_[event & kEventsOfSlot[0] ? 0 : 1 + ((event & kEventsOfSlot[2]) != 0)].get();
  }
  void for_each_progress_set(auto visit) const;

  Ref<CompletionQueue> queue_;
  std::array<Ref<Counter>, kEventsOfSlot.size()> counters_;
  std::uint64_t forced_flags_ = 0;
  /// Reserved in the queue: as many as transmits have ever been open at once.
  std::atomic<std::size_t> places_ = 0;
  std::atomic<std::size_t> places_taken_ = 0;
  /// Written under the driver's lock.
  mutable std::atomic<std::size_t> places_filled_ = 0;
};

}  // namespace uet::fabric
