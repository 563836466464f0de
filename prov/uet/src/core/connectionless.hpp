// What needs no state at the target: UUD datagrams, and the serving of RUDI requests.
#pragma once

#include "core/context.hpp"

namespace uet::core {

/// What became of a packet.
enum class Outcome : std::uint8_t { kTaken, kMalformed, kStray };

inline constexpr std::size_t kDatagramOverhead = wire::Prologue::kSize + ses::kHeaderSize;

/// It fits one packet. It leaves from the listening port, which is how its receiver learns our name.
void send_datagram(Context& context, const ses::SendRequest& request);
Outcome take_datagram(Context& context, const net::Packet& packet);

/// RUDI lets an access take effect after its completion. With a key, nobody on the path may choose when.
inline bool offers_rudi(const Config& config) noexcept { return !config.security.keys; }
Outcome serve_rudi(Context& context, const net::Packet& packet);

}  // namespace uet::core
