#pragma once

#include "core/acquaintances.hpp"
#include "core/config.hpp"
#include "pds/transmitter.hpp"
#include "ses/services.hpp"
#include "tss/key.hpp"

namespace uet::core {

/// Tells real addresses from ones that may be forged. A stranger shows that its own is real by echoing a token, which
/// is derived from the address, so a challenge leaves no state behind.
class Introductions {
 public:
  /// Strangers that may have state here. Any more must echo first.
  static constexpr std::size_t kMostStrangers = 1024;

  Introductions(const Config& config, pds::Transmitter& out, const ses::Services& services) noexcept
      : config_{config}, out_{out}, services_{services} {}

  bool trusts(const net::Address& peer) const noexcept {
    return config_.security.keys || has_met(peer) || services_.sink->knows(peer);
  }
  bool has_met(const net::Address& peer) const noexcept { return met_.contains(peer); }
  void remember(const net::Address& peer) noexcept { met_.add(peer); }

  /// Takes memory for a stranger's message out of a budget that all strangers share. False if too little is left.
  /// A message may outlive its stranger, so only an echo gives its share back, or an endpoint that holds nothing.
  bool charge(std::uint64_t bytes) noexcept;
  void refund(std::uint64_t bytes) noexcept { charged_ -= bytes; }
  void refund_all_if_unused() noexcept;

  void challenge(const net::Address& peer) noexcept;
  void echo(const net::Address& peer, std::uint64_t token) noexcept;
  /// Remembers the peer if the token is right.
  bool on_echo(const net::Address& peer, std::uint64_t token) noexcept;

 private:
  std::optional<std::uint64_t> token_for(const net::Address& peer) noexcept;
  void send(wire::ControlType type, const net::Address& peer, std::uint64_t token) noexcept;

  const Config& config_;
  pds::Transmitter& out_;
  const ses::Services& services_;
  Acquaintances met_;
  std::uint64_t charged_ = 0;
  /// Made when first needed, since most jobs have no strangers and OpenSSL is slow to start.
  std::optional<tss::Key> key_;
};

}  // namespace uet::core
