#pragma once

#include <utility>

#include "util/counters.hpp"
#include "util/hash.hpp"
#include "wire/pds.hpp"

namespace uet::core {

struct PdcHolder {
  unsigned pdcs_held = 0;
};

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

  PdcTable(std::uint16_t ids, std::uint64_t random, Counters& counters)
      : counters_{counters}, ids_{ids}, last_{static_cast<std::uint16_t>(random)} {}

  /// A peer may need both lanes of both directions before it gives any id back, so the last ids go to those that have
  /// most already.
  bool has_room_for(const PdcHolder& peer) const noexcept {
    const std::size_t still_wanted = kLanesBothWays - std::min(peer.pdcs_held + 1, kLanesBothWays);
    return peers_.size() + still_wanted * (ids_ / 64 + 1) < ids_;
  }

  /// It has room. Ids go round, so that one rests as long as possible before its next use.
  Lease lease(PdcHolder& peer) {
    do {
      ++last_;
    } while (last_ == 0 || !peers_.emplace(wire::PdcId{last_}, &peer).second);
    ++peer.pdcs_held;
    ++counters_.pdcs_opened;
    ++counters_.open_pdcs;
    return {*this, wire::PdcId{last_}};
  }

  PdcHolder* find(wire::PdcId id) const noexcept {
    const auto found = peers_.find(id);
    return found == peers_.end() ? nullptr : found->second;
  }

 private:
  static constexpr unsigned kLanesBothWays = 4;

  void release(wire::PdcId id) noexcept {
    --peers_.find(id)->second->pdcs_held;
    peers_.erase(id);
    --counters_.open_pdcs;
  }

  Counters& counters_;
  std::size_t ids_;
  std::uint16_t last_;
  HashMap<wire::PdcId, PdcHolder*> peers_;
};

}  // namespace uet::core
