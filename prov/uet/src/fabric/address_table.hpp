#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <functional>
#include <mutex>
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
    const auto [segment, offset] = locate(index);
    const Entry& entry = segments_[segment][offset];
    return entry.in_use.load(std::memory_order_acquire) ? &entry.address : nullptr;
  }

 private:
  struct Entry {
    net::Address address;
    std::atomic<bool> in_use = false;
  };
  static_assert(2 * sizeof(Entry) + sizeof(std::uint64_t) <= 64, "an entry, its share of spare room, and its index");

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

  std::atomic<std::uint64_t> size_ = 0;
  std::array<std::vector<Entry>, 40> segments_;
  std::mutex mutex_;
  std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>> free_;
};

}  // namespace uet::fabric
