#pragma once

#include <algorithm>
#include <array>
#include <boost/container/static_vector.hpp>

#include "net/address.hpp"

namespace uet::core {

/// The addresses at which a peer has been heard, as far as a fixed room holds them: older ones make way.
/// They are kept whole, since anyone can find an address with another's hash.
class Acquaintances {
 public:
  bool contains(const net::Address& address) const noexcept {
    return std::ranges::count(buckets_[address.hash() % buckets_.size()], address) > 0;
  }

  void add(const net::Address& address) noexcept {
    if (contains(address)) return;
    Bucket& bucket = buckets_[address.hash() % buckets_.size()];
    if (bucket.size() == Bucket::static_capacity) bucket.erase(bucket.begin());
    bucket.push_back(address);
  }

 private:
  using Bucket = boost::container::static_vector<net::Address, 16>;

  std::array<Bucket, 256> buckets_;
};

}  // namespace uet::core
