#include "fabric/region_table.hpp"

#include "fabric/error.hpp"

namespace uet::fabric {

std::uint64_t RegionTable::add(MemoryRegion& region, std::uint64_t requested_key) {
  const std::scoped_lock lock{mutex_};
  const std::uint64_t key = keys_ == Keys::kOurs ? next_key_++ : requested_key;
  if (key == FI_KEY_NOTAVAIL) fail(FI_EKEYREJECTED, "FI_KEY_NOTAVAIL cannot be a memory key");
  if (!regions_.emplace(key, &region).second) fail(FI_ENOKEY, "memory key " + std::to_string(key) + " is in use");
  return key;
}

void RegionTable::remove(std::uint64_t key) noexcept {
  const std::scoped_lock lock{mutex_};
  regions_.erase(key);
}

}  // namespace uet::fabric
