#pragma once

#include "net/packet.hpp"

namespace uet::pds {

/// What may still be sent to each address that may have been forged: three times what came from it, in IP bytes.
class Allowances {
 public:
  /// For an answer that needs no state.
  static bool covers(const net::Address& peer, std::size_t request, std::size_t answer) noexcept {
    return answer + net::ip_and_udp_size(peer.ip) <= earned_by(peer, request);
  }

  std::size_t size() const noexcept { return bytes_.size(); }
  void impose(const net::Address& peer) { bytes_.emplace(peer, 0); }
  void lift(const net::Address& peer) noexcept { bytes_.erase(peer); }
  void earn(const net::Address& peer, std::size_t packet_size) noexcept {
    if (const auto found = bytes_.find(peer); found != bytes_.end()) found.value() += earned_by(peer, packet_size);
  }

  /// False if the burst must not leave.
  bool spend(const net::Burst& burst, std::size_t packets) noexcept {
    if (bytes_.empty()) return true;
    const auto found = bytes_.find(burst.destination);
    if (found == bytes_.end()) return true;
    const std::size_t cost = burst.size + packets * net::ip_and_udp_size(burst.destination.ip);
    if (cost > found->second) return false;
    found.value() -= cost;
    return true;
  }

 private:
  static std::size_t earned_by(const net::Address& peer, std::size_t size) noexcept {
    return 3 * (size + net::ip_and_udp_size(peer.ip));
  }

  HashMap<net::Address, std::size_t> bytes_;
};

}  // namespace uet::pds
