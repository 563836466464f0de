#pragma once

#include <deque>

#include "pds/timing.hpp"
#include "pds/transmitter.hpp"
#include "util/hash.hpp"

namespace uet::pds {

/// Remembers the targets that closed within the last packet lifetime, by 64-bit fingerprints of their names.
class ClosedPdcs {
 public:
  enum class Name : std::uint64_t {};

  /// As an opening packet names it.
  static Name name(const net::Address& peer, std::uint64_t incarnation, wire::PdcId remote, wire::Psn start) noexcept {
    return Name{hash_words(peer.hash(), incarnation, remote, start)};
  }
  /// As the later packets do, which do not give the peer's port.
  static Name name(const Link& link) noexcept {
    return Name{hash_words(net::Address{link.peer.ip}.hash(), link.remote, link.local)};
  }

  void add(Name name, Time now) {
    for (; !by_age_.empty() && !contains(by_age_.front(), now); by_age_.pop_front()) expiry_.erase(by_age_.front());
    expiry_[name] = now + kPacketLifetime;
    by_age_.push_back(name);
  }

  bool contains(Name name, Time now) const noexcept {
    const auto found = expiry_.find(name);
    return found != expiry_.end() && now <= found->second;
  }

 private:
  HashMap<Name, Time> expiry_;
  std::deque<Name> by_age_;
};

}  // namespace uet::pds
