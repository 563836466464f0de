#pragma once

#include "tss/layer.hpp"
#include "tss/settings.hpp"

namespace uet::tss {

/// Ends each packet with UET's CRC trailer.
class CrcLayer final : public Layer {
 public:
  explicit CrcLayer(const Surroundings& around) noexcept : Layer{around, Settings::kCrcOverhead} {}

  void send(const net::Burst& burst) noexcept override;
  std::optional<net::Packet> receive(const net::Packet& packet) override;
};

bool has_right_crc(const net::Packet& packet, const net::Address& receiver) noexcept;

}  // namespace uet::tss
