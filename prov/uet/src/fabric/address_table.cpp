#include "fabric/address_table.hpp"

#include <limits>
#include <new>

namespace uet::fabric {

std::uint64_t AddressTable::insert(const net::Address& address) {
  const std::scoped_lock lock{mutex_};
  const bool grows = free_.empty();
  const std::uint64_t index = grows ? size_.load() : free_.top();
  if (index > std::numeric_limits<Index>::max()) throw std::bad_alloc{};
  const auto [segment, offset] = locate(index);
  if (segments_[segment].empty()) segments_[segment] = std::vector<Entry>(kFirstSegmentSize << segment);
  Entry& entry = segments_[segment][offset];
  entry.address = address;
  if (reverse_) add_to_reverse(static_cast<Index>(index));
  entry.in_use = true;
  if (grows) {
    ++size_;
  } else {
    free_.pop();
  }
  ++version_;
  return index;
}

bool AddressTable::remove(std::uint64_t index) {
  const std::scoped_lock lock{mutex_};
  if (!find(index)) return false;
  free_.push(static_cast<Index>(index));
  const auto [segment, offset] = locate(index);
  segments_[segment][offset].in_use = false;
  if (reverse_) remove_from_reverse(static_cast<Index>(index));
  ++version_;
  return true;
}

std::optional<std::uint64_t> AddressTable::index_of(const net::Address& address) {
  const std::scoped_lock lock{mutex_};
  if (!reverse_) {
    IndexSet empty{0, Hash{{this}}, Equal{{this}}};
    empty.max_load_factor(kIndexLoad);
    empty.reserve(size_);
    reverse_ = std::move(empty);
    for (std::uint64_t index = 0; index < size_; ++index) {
      if (find(index)) add_to_reverse(static_cast<Index>(index));
    }
  }
  const auto found = reverse_->find(address);
  return found == reverse_->end() ? std::nullopt : std::optional<std::uint64_t>{*found};
}

void AddressTable::add_to_reverse(Index index) {
  if (!reverse_->insert(index).second) ++repeats_;
}

void AddressTable::remove_from_reverse(Index index) {
  if (*reverse_->find(index) != index) {
    --repeats_;
    return;
  }
  reverse_->erase(index);
  for (std::uint64_t other = 0; repeats_ > 0 && other < size_; ++other) {
    if (!find(other) || at(other).address != at(index).address) continue;
    reverse_->insert(static_cast<Index>(other));
    --repeats_;
    return;
  }
}

}  // namespace uet::fabric
