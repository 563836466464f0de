#include "fabric/address_table.hpp"

#include <limits>
#include <new>

#include "util/memory.hpp"

namespace uet::fabric {

/// It can be built again, so a lack of memory only drops it.
void AddressTable::change_reverse(auto change) noexcept {
  if (!with_memory(change)) reverse_.reset();
}

std::uint64_t AddressTable::insert(const net::Address& address) {
  const std::scoped_lock lock{mutex_};
  const bool grows = free_.empty();
  const std::uint64_t index = grows ? size_.load() : free_.top();
  if (index > std::numeric_limits<Index>::max()) throw std::bad_alloc{};
  const auto [segment, offset] = locate(index);
  if (segments_[segment].empty()) segments_[segment] = std::vector<Entry>(kFirstSegmentSize << segment);
  Entry& entry = segments_[segment][offset];
  entry.address = address;
  if (reverse_) change_reverse([&] { add_to_reverse(static_cast<Index>(index)); });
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
  if (reverse_) change_reverse([&] { remove_from_reverse(static_cast<Index>(index)); });
  ++version_;
  return true;
}

std::optional<std::uint64_t> AddressTable::index_of(const net::Address& address) noexcept {
  const std::scoped_lock lock{mutex_};
  if (!reverse_) change_reverse([this] { build_reverse(); });
  if (!reverse_) return scan_for(address);
  const auto found = reverse_->find(address);
  return found == reverse_->end() ? std::nullopt : std::optional<std::uint64_t>{*found};
}

std::optional<std::uint64_t> AddressTable::scan_for(const net::Address& address) const noexcept {
  for (std::uint64_t index = 0; index < size_; ++index) {
    if (const net::Address* each = find(index); each && *each == address) return index;
  }
  return std::nullopt;
}

void AddressTable::build_reverse() {
  reverse_.emplace(0, Hash{{this}}, Equal{{this}});
  reverse_->max_load_factor(kIndexLoad);
  reverse_->reserve(size_);
  repeats_ = 0;
  for (std::uint64_t index = 0; index < size_; ++index) {
    if (find(index)) add_to_reverse(static_cast<Index>(index));
  }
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
  if (const auto other = repeats_ > 0 ? scan_for(at(index).address) : std::nullopt) {
    reverse_->insert(static_cast<Index>(*other));
    --repeats_;
  }
}

}  // namespace uet::fabric
