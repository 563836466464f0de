#include "tss/guard.hpp"

#include "tss/cipher_layer.hpp"
#include "tss/crc_layer.hpp"

namespace uet::tss {

Guard::Guard(const Settings& settings, std::uint16_t listening_port, net::PacketSink& network, const Time& now,
             Counters& counters, Warn warn)
    : complaints_{{settings.local_ip, listening_port}, counters, now, std::move(warn)},
      around_{{settings.local_ip, listening_port}, network, now, counters, complaints_} {
  if (settings.keys) {
    layer_ = std::make_unique<CipherLayer>(around_, settings);
  } else if (settings.crc) {
    layer_ = std::make_unique<CrcLayer>(around_);
  }
}

std::optional<net::Packet> Guard::check(const net::Packet& packet) {
  if (layer_) return layer_->receive(packet);
  if (Greeting::parse(packet.bytes)) {
    complaints_.add(Fault::kUnexpectedKey, packet);
  } else if (port_in_opening(packet.bytes, Settings::kCrcOverhead) && has_right_crc(packet, around_.local)) {
    // Its trailer would shift the opening, which might still be taken for one.
    complaints_.add(Fault::kUnexpectedCrc, packet);
  } else {
    return packet;
  }
  return std::nullopt;
}

}  // namespace uet::tss
