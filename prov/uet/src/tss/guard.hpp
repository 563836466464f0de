#pragma once

#include "tss/layer.hpp"
#include "tss/settings.hpp"

namespace uet::tss {

/// Stands between an endpoint's core and the network, with the layer that the settings ask for. Without one it only
/// looks out for peers that have one.
class Guard {
 public:
  /// `now` is read whenever a packet passes. `counters` is not touched before the first does.
  Guard(const Settings& settings, std::uint16_t listening_port, net::PacketSink& network, const Time& now,
        Counters& counters, Warn warn);

  /// For the core's packets.
  net::PacketSink& sink() const noexcept { return layer_ ? *layer_ : around_.network; }

  /// Calls `deliver` with what the core may see of the packet, if anything.
  void receive(const net::Packet& packet, auto deliver) {
    if (!layer_ && !may_be_protected(packet.bytes)) [[likely]] {
      deliver(packet);
    } else if (const std::optional<net::Packet> passed = check(packet)) {
      deliver(*passed);
    }
  }

  Time deadline() const noexcept { return layer_ ? layer_->deadline() : kNever; }
  void advance() {
    if (around_.now >= deadline()) layer_->advance();
  }

  /// Whether packets wait for a session to open.
  bool holds_packets() const noexcept { return layer_ && layer_->holds_packets(); }
  void hold_until(Time time) noexcept {
    if (layer_) layer_->hold_until(time);
  }

 private:
  /// A peer with a key starts with a greeting, and one with the CRC with a SYN.
  static bool may_be_protected(Bytes packet) noexcept {
    const auto header = wire::View<wire::Request>::parse(packet);
    return header && ((*header)[wire::Request::kSyn] || (*header)[wire::Request::kType] == wire::PdsType::kTss);
  }
  std::optional<net::Packet> check(const net::Packet& packet);

  Complaints complaints_;
  Surroundings around_;
  std::unique_ptr<Layer> layer_;
};

}  // namespace uet::tss
