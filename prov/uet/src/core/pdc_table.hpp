#pragma once

#include <utility>

#include "util/counters.hpp"
#include "util/hash.hpp"
#include "wire/pds.hpp"

namespace uet::core {

class Peer;

/// Hands out an endpoint's PDC ids, and finds the peer that each belongs to.
class PdcTable {
 public:
  /// An id, for as long as this lives.
  class Lease {
   public:
    Lease(Lease&& other) noexcept : table_{std::exchange(other.table_, nullptr)}, id_{other.id_} {}
    Lease& operator=(Lease&& other) noexcept {
      std::swap(table_, other.table_);
      std::swap(id_, other.id_);
      return *this;
    }
    ~Lease() {
      if (table_ != nullptr) table_->release(id_);
    }
    wire::PdcId id() const noexcept { return id_; }

   private:
    friend PdcTable;
    Lease(PdcTable& table, wire::PdcId id) noexcept : table_{&table}, id_{id} {}

    PdcTable* table_;
    wire::PdcId id_;
  };

  PdcTable(std::uint64_t random, Counters& counters) : counters_{counters}, last_{static_cast<std::uint16_t>(random)} {}

  bool full() const noexcept { return peers_.size() == UINT16_MAX; }

  /// It is not `full`. Ids go round, so that one rests as long as possible before its next use.
  Lease lease(Peer& peer) {
    while (++last_ == 0 || !peers_.emplace(wire::PdcId{last_}, &peer).second) {
    }
    ++counters_.pdcs_opened;
    ++counters_.open_pdcs;
    return {*this, wire::PdcId{last_}};
  }

  Peer* find(wire::PdcId id) const noexcept {
    const auto found = peers_.find(id);
    return found == peers_.end() ? nullptr : found->second;
  }

 private:
  void release(wire::PdcId id) noexcept {
    peers_.erase(id);
    --counters_.open_pdcs;
  }

  Counters& counters_;
  std::uint16_t last_;
  HashMap<wire::PdcId, Peer*> peers_;
};

}  // namespace uet::core
