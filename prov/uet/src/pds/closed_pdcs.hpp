#pragma once

#include "pds/timing.hpp"
#include "pds/transmitter.hpp"
#include "util/hash.hpp"

namespace uet::pds {

/// Remembers the targets that closed within the last packet lifetime, by 64-bit fingerprints of their names.
class ClosedPdcs {
 public:
  enum class Name : std::uint64_t {};

  /// Peers choose what names are made from, so a `secret` keeps them from choosing where those fall in the table.
  explicit ClosedPdcs(std::uint64_t secret) : secret_{secret} {}

  /// As an opening packet names it.
  static Name name(const net::Address& peer, std::uint64_t incarnation, wire::PdcId remote, wire::Psn start) noexcept {
    return Name{hash_words(peer.hash(), incarnation, remote, start)};
  }
  /// As the later packets do, which do not give the peer's port.
  static Name name(const Link& link) noexcept {
    return Name{hash_words(net::Address{link.peer.ip}.hash(), link.remote, link.local)};
  }

  /// Of a whole flow, whose other lane may be yet to open.
  static Name name(const net::Address& peer, std::uint64_t incarnation, std::uint32_t flow) noexcept {
    return Name{hash_words(peer.hash(), incarnation, flow)};
  }

  /// A name takes its room when its PDC opens, so that closing needs no memory.
  void reserve(Name name, Time now) {
    if (expiry_.size() >= sweep_at_) {
      for (auto each = expiry_.begin(); each != expiry_.end();) {
        each = each->second < now ? expiry_.erase(each) : std::next(each);
      }
      sweep_at_ = std::max(expiry_.size() + expiry_.size() / 4, expiry_.bucket_count() / 4) + 1;
    }
    expiry_[key(name)] = kNever;
  }

  void add(Name name, Time now) noexcept {
    if (const auto found = expiry_.find(key(name)); found != expiry_.end()) found.value() = now + kPacketLifetime;
  }

  void unreserve(Name name) noexcept { expiry_.erase(key(name)); }

  bool contains(Name name, Time now) const noexcept {
    const auto found = expiry_.find(key(name));
    return found != expiry_.end() && now <= found->second && found->second != kNever;
  }

 private:
  std::uint64_t key(Name name) const noexcept { return hash_words(secret_, name, secret_); }

  std::uint64_t secret_;
  HashMap<std::uint64_t, Time> expiry_;
  std::size_t sweep_at_ = 0;
};

}  // namespace uet::pds
