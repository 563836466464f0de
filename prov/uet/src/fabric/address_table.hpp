#pragma once

#include <tsl/robin_set.h>

#include <array>
#include <atomic>
#include <bit>
#include <functional>
#include <mutex>
#include <optional>
#include <queue>
#include <vector>

#include "net/address.hpp"

namespace uet::fabric {

/// Addresses by index. Each new segment doubles the room and entries never move, so `find` needs no lock.
class AddressTable {
 public:
  /// Takes the lowest free index.
  std::uint64_t insert(const net::Address& address);
  /// False if the index is not in use.
  bool remove(std::uint64_t index);

  /// Null if the index is not in use.
  const net::Address* find(std::uint64_t index) const noexcept {
    if (index >= size_.load(std::memory_order_acquire)) return nullptr;
    const Entry& entry = at(index);
    return entry.in_use.load(std::memory_order_acquire) ? &entry.address : nullptr;
  }

  /// An index that has the address. Takes the lock; the first call builds what the later ones search, if there is
  /// memory for it.
  std::optional<std::uint64_t> index_of(const net::Address& address) noexcept;
  /// Changes whenever an answer of `index_of` may.
  std::uint64_t version() const noexcept { return version_.load(std::memory_order_acquire); }

 private:
  using Index = std::uint32_t;

  struct Entry {
    net::Address address;
    std::atomic<bool> in_use = false;
  };

  /// Hashes and compares indices by their addresses, which the set therefore need not hold.
  struct ByAddress {
    using is_transparent = void;
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is used at once.
    static const net::Address& address_of(const net::Address& address) noexcept { return address; }
    const net::Address& address_of(Index index) const noexcept { return table->at(index).address; }

    const AddressTable* table;
  };
  struct Hash : ByAddress {
    std::size_t operator()(const auto& key) const noexcept { return address_of(key).hash(); }
  };
  struct Equal : ByAddress {
    bool operator()(const auto& a, const auto& b) const noexcept { return address_of(a) == address_of(b); }
  };
  using IndexSet = tsl::robin_set<Index, Hash, Equal>;
  static constexpr float kIndexLoad = 0.85F;
  static constexpr std::size_t kBucketSize = 2 * sizeof(Index);
  static_assert(2 * sizeof(Entry) + sizeof(Index) + 2 * kBucketSize / kIndexLoad <= 64,
                "an entry, its place among the free ones, its bucket, and their shares of spare room");

  struct Location {
    std::size_t segment;
    std::size_t offset;
  };

  static constexpr std::uint64_t kFirstSegmentSize = 64;

  static Location locate(std::uint64_t index) noexcept {
    const std::uint64_t position = index + kFirstSegmentSize;
    const auto segment = static_cast<std::size_t>(std::countl_zero(kFirstSegmentSize) - std::countl_zero(position));
    return {segment, position - (kFirstSegmentSize << segment)};
  }

  const Entry& at(std::uint64_t index) const noexcept {
    const auto [segment, offset] = locate(index);
    return segments_[segment][offset];
  }
  std::optional<std::uint64_t> scan_for(const net::Address& address) const noexcept;
  void change_reverse(auto change) noexcept;
  void build_reverse();
  void add_to_reverse(Index index);
  void remove_from_reverse(Index index);

  std::atomic<std::uint64_t> size_ = 0;
  std::atomic<std::uint64_t> version_ = 0;
  std::array<std::vector<Entry>, 27> segments_;
  std::mutex mutex_;
  std::priority_queue<Index, std::vector<Index>, std::greater<>> free_;
  std::optional<IndexSet> reverse_;
  /// Entries that `reverse_` lacks because another has their address.
  std::size_t repeats_ = 0;
};

}  // namespace uet::fabric
