#include "fabric/region_table.hpp"

#include "fabric/error.hpp"

namespace uet::fabric {

std::uint64_t RegionTable::add(ses::RegionDescription region) {
  std::vector<iovec> memory{region.memory.begin(), region.memory.end()};
  region.memory = memory;
  if (naming_.virtual_addresses && !memory.empty()) {
    region.address = reinterpret_cast<std::uintptr_t>(memory.front().iov_base);
  }

  const std::scoped_lock lock{mutex_};
  if (naming_.our_keys) region.key = next_key_++;
  if (region.key == FI_KEY_NOTAVAIL) fail(FI_EKEYREJECTED, "FI_KEY_NOTAVAIL cannot be a memory key");
  if (!regions_.emplace(region.key, Entry{region, std::move(memory)}).second) {
    fail(FI_ENOKEY, "memory key " + std::to_string(region.key) + " is in use");
  }
  try {
    for (Driver* driver : drivers_) driver->add_region(region);
  } catch (const std::bad_alloc&) {
    erase(region.key);
    throw;
  }
  return region.key;
}

void RegionTable::remove(std::uint64_t key) noexcept {
  const std::scoped_lock lock{mutex_};
  erase(key);
}

void RegionTable::erase(std::uint64_t key) noexcept {
  for (Driver* driver : drivers_) driver->remove_region(key);
  regions_.erase(key);
}

void RegionTable::attach(Driver& driver) {
  const std::scoped_lock lock{mutex_};
  drivers_.push_back(&driver);
  for (const auto& [key, entry] : regions_) driver.add_region(entry.description);
}

void RegionTable::detach(Driver& driver) noexcept {
  const std::scoped_lock lock{mutex_};
  if (std::erase(drivers_, &driver) == 0) return;
  for (const auto& [key, entry] : regions_) driver.remove_region(key);
}

}  // namespace uet::fabric
