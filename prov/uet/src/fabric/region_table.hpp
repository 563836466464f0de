#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "fabric/driver.hpp"
#include "util/hash.hpp"

namespace uet::fabric {

/// The regions of a domain that peers may name. Each driver gets a copy, so no access takes this table's lock, which
/// comes before any driver's. Thread-safe.
class RegionTable {
 public:
  struct Naming {
    bool our_keys;
    bool virtual_addresses;  ///< Otherwise peers give offsets.
  };

  explicit RegionTable(Naming naming) : naming_{naming} {}

  /// Fills in the address, and returns the key. Throws FI_ENOKEY if that is taken.
  std::uint64_t add(ses::RegionDescription region);
  void remove(std::uint64_t key) noexcept;

  void attach(Driver& driver);
  /// The driver loses its copies, since it goes on serving peers while it closes.
  void detach(Driver& driver) noexcept;

 private:
  struct Entry {
    ses::RegionDescription description;
    std::vector<iovec> memory;  ///< What the description points to.
  };

  void erase(std::uint64_t key) noexcept;

  Naming naming_;
  std::mutex mutex_;
  std::uint64_t next_key_ = 1;
  HashMap<std::uint64_t, Entry> regions_;
  std::vector<Driver*> drivers_;
};

}  // namespace uet::fabric
