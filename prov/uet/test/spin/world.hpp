// What the threads of one round share.
#pragma once

#include <atomic>
#include <mutex>
#include <random>
#include <unordered_set>

#include "test/fabric/harness.hpp"

namespace uet::test::spin {

inline constexpr std::size_t kStations = 4;

/// A station listens on the same port in each of its lives.
inline net::Address address_of_station(std::size_t index) {
  return address("127.0.0.1", static_cast<std::uint16_t>(5000 + index));
}

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_{seed} {}

  std::uint64_t below(std::uint64_t limit) { return engine_() % limit; }
  bool one_in(std::uint64_t count) { return below(count) == 0; }
  std::uint64_t sometimes(std::uint64_t flag, std::uint64_t count) { return one_in(count) ? flag : 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return std::data(choices)[below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

/// How often each thing has happened, by name. Thread-safe.
class Tally {
 public:
  using Counts = std::map<std::string_view, std::uint64_t>;

  void add(std::string_view name, std::uint64_t count = 1) {
    const std::scoped_lock lock{mutex_};
    counts_[name] += count;
  }
  Counts counts() {
    const std::scoped_lock lock{mutex_};
    return counts_;
  }

 private:
  std::mutex mutex_;
  Counts counts_;
};

/// A domain that stations may share. Each station's index is its handle in the address vector.
struct Host : Site {
  explicit Host(std::uint64_t order)
      : Site{{.caps = kAllTransfers | FI_DIRECTED_RECV | FI_SOURCE | FI_FENCE | FI_TRIGGER, .order = order}} {
    for (std::size_t index = 0; index < kStations; ++index) insert(av, address_of_station(index));
  }

  Owned<fid_av> av = open_av();
};

/// Thread-safe.
class World {
 public:
  explicit World(Tally& totals) : tally{totals} {}

  std::uint32_t next_serial() { return serial_.fetch_add(1, std::memory_order_relaxed); }

  /// False if that message has been delivered before.
  bool note_delivery(std::uint32_t serial) {
    const std::scoped_lock lock{mutex_};
    return delivered_.insert(serial).second;
  }

  /// Null while the station is closed.
  std::shared_ptr<Host> host_of(std::size_t station) {
    const std::scoped_lock lock{mutex_};
    return hosts_[station].lock();
  }
  void set_host(std::size_t station, const std::shared_ptr<Host>& host) {
    const std::scoped_lock lock{mutex_};
    hosts_[station] = host;
  }

  Tally& tally;

 private:
  std::atomic<std::uint32_t> serial_ = 1;
  std::mutex mutex_;
  std::unordered_set<std::uint32_t> delivered_;
  std::array<std::weak_ptr<Host>, kStations> hosts_;
};

}  // namespace uet::test::spin
