#pragma once

#include "fabric/address_table.hpp"
#include "fabric/error.hpp"
#include "util/bytes.hpp"

namespace uet::fabric {

/// One endpoint's answers to FI_SOURCE, which keep it off the lock of a table that others share. Not thread-safe.
class SourceCache {
 public:
  explicit SourceCache(AddressTable& table) : table_{table} {}

  /// FI_ADDR_NOTAVAIL for a stranger.
  fi_addr_t find(const net::Address& peer) noexcept {
    const std::uint64_t version = table_.version();
    if (std::exchange(version_, version) != version || handles_.size() >= kMostHandles) handles_.clear();
    if (const auto known = handles_.find(peer); known != handles_.end()) return known->second;
    const fi_addr_t handle = table_.index_of(peer).value_or(FI_ADDR_NOTAVAIL);
    guard<int>([&] { handles_.emplace(peer, handle); });
    return handle;
  }

 private:
  static constexpr std::size_t kMostHandles = 16 * kKiB;

  AddressTable& table_;
  std::uint64_t version_ = 0;
  HashMap<net::Address, fi_addr_t> handles_;
};

}  // namespace uet::fabric
