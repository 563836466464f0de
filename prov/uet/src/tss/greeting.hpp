#pragma once

#include "net/packet.hpp"
#include "tss/key.hpp"
#include "wire/tss.hpp"

namespace uet::tss {

/// 128 random bits, which one end draws for one session.
using Salt = std::array<std::uint64_t, 2>;

/// One of the two packets that open a session. Nothing in it is secret, so it has a tag but needs no nonce.
struct Greeting {
  using Encoded = std::array<std::byte, wire::Greeting::kSize + wire::Tss::kTagSize>;

  /// Says nothing of who made it.
  static std::optional<Greeting> parse(Bytes packet) noexcept;
  /// Whether a packet that parses was made with `key`, by its source, and for `receiver`.
  static bool is_authentic(const net::Packet& packet, const net::Address& receiver, const Key& key);
  Encoded encode(const net::Ip& sender, const net::Address& receiver, const Key& key) const;

  std::uint8_t version = wire::Greeting::kOurVersion;
  bool is_answer = false;
  std::uint32_t key_id = 0;
  std::uint16_t listening_port = 0;
  std::uint32_t rekey_packets = 0;
  wire::SessionId sender_session{};
  wire::SessionId receiver_session{};
  Salt opener_salt{};
  Salt answerer_salt{};
};

}  // namespace uet::tss
