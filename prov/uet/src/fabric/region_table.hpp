#pragma once

#include <cstdint>
#include <mutex>

#include "util/hash.hpp"

namespace uet::fabric {

class MemoryRegion;

/// The regions of a domain that peers may name, by key. Thread-safe.
class RegionTable {
 public:
  enum class Keys : std::uint8_t { kCallers, kOurs };

  explicit RegionTable(Keys keys) : keys_{keys} {}

  /// Returns the region's key. Throws FI_ENOKEY if it is taken.
  std::uint64_t add(MemoryRegion& region, std::uint64_t requested_key);
  void remove(std::uint64_t key) noexcept;

 private:
  Keys keys_;
  std::mutex mutex_;
  std::uint64_t next_key_ = 1;
  HashMap<std::uint64_t, MemoryRegion*> regions_;
};

}  // namespace uet::fabric
