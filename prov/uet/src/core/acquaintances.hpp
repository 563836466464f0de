#pragma once

#include <algorithm>
#include <array>

#include "net/address.hpp"

namespace uet::core {

/// The addresses at which a peer has been heard, as far as a fixed room holds them: older ones make way.
class Acquaintances {
 public:
  bool contains(const net::Address& address) const noexcept {
    const std::size_t hash = address.hash();
    return std::ranges::count(buckets_[hash % buckets_.size()], fingerprint(hash)) > 0;
  }

  void add(const net::Address& address) noexcept {
    if (contains(address)) return;
    const std::size_t hash = address.hash();
    Bucket& bucket = buckets_[hash % buckets_.size()];
    std::shift_right(bucket.begin(), bucket.end(), 1);
    bucket.front() = fingerprint(hash);
  }

 private:
  using Bucket = std::array<std::uint32_t, 16>;

  /// Never the zero of an empty place.
  static std::uint32_t fingerprint(std::uint64_t hash) noexcept { return static_cast<std::uint32_t>(hash >> 32U) | 1U; }

  std::array<Bucket, 256> buckets_{};
};

}  // namespace uet::core
