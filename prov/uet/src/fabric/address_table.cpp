#include "fabric/address_table.hpp"

namespace uet::fabric {

std::uint64_t AddressTable::insert(const net::Address& address) {
  const std::scoped_lock lock{mutex_};
  const bool grows = free_.empty();
  const std::uint64_t index = grows ? size_.load() : free_.top();
  const auto [segment, offset] = locate(index);
  if (segments_[segment].empty()) segments_[segment] = std::vector<Entry>(kFirstSegmentSize << segment);
  Entry& entry = segments_[segment][offset];
  entry.address = address;
  entry.in_use = true;
  if (grows) {
    ++size_;
  } else {
    free_.pop();
  }
  return index;
}

bool AddressTable::remove(std::uint64_t index) {
  const std::scoped_lock lock{mutex_};
  if (!find(index)) return false;
  free_.push(index);
  const auto [segment, offset] = locate(index);
  segments_[segment][offset].in_use = false;
  return true;
}

}  // namespace uet::fabric
