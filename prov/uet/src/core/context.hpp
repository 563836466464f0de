#pragma once

#include <functional>

#include "cc/credit_pacer.hpp"
#include "core/config.hpp"
#include "core/introductions.hpp"
#include "core/pdc_table.hpp"
#include "pds/closed_pdcs.hpp"
#include "ses/intake.hpp"

namespace uet::core {

using Random = std::function<std::uint64_t()>;

inline constexpr std::size_t kPacketSizeOfAnyRoute = 548;

/// What the peers of one endpoint share.
struct Context {
  Context(const Config& settings, std::uint16_t listening_port, Random source, net::PacketSink& network,
          ses::CompletionSink& sink, std::shared_ptr<ses::ReceiveQueue> shared_receives, ses::Outboxes& outboxes)
      : config{settings},
        port{listening_port},
        random{std::move(source)},
        out{network, listening_port, settings.security.overhead(), counters},
        services{.sink = &sink, .counters = counters, .outboxes = outboxes},
        intake{{settings.unexpected_bytes, settings.unexpected_messages},
               settings.queues,
               std::move(shared_receives),
               services} {}

  /// Of the packets to `peer`.
  std::size_t packet_size(const net::Address& peer) const noexcept {
    return std::clamp(out.sink().max_packet_size(peer), kPacketSizeOfAnyRoute, wire::kMaxPacketSize);
  }

  Config config;
  std::uint16_t port;
  Random random;
  /// Tells this endpoint from an earlier one with the same address.
  std::uint64_t incarnation = random();
  std::uint32_t last_flow = static_cast<std::uint32_t>(random());
  std::uint32_t last_rudi_packet = static_cast<std::uint32_t>(random());
  Counters counters;
  pds::Transmitter out;
  PdcTable pdcs{config.pdc_ids, random(), counters};
  pds::ClosedPdcs closed_pdcs{std::bit_cast<std::array<std::uint64_t, 4>>(config.secret)[0]};
  cc::CreditPacer credit_pacer{config.congestion};
  ses::Services services;
  ses::Intake intake;
  Introductions introductions{config, out, services};
  /// When a packet of ours last reached its end.
  Time last_delivery;
  /// No packet that is still unread arrived before this. A silence counts only up to here.
  Time read_up_to = kNever;
  /// How full the receive buffer is, from 0 to 1.
  double backlog = 0;
  /// A flow had more to send when its turn ended.
  bool turn_cut_short = false;
  /// The endpoint is closing, and takes no new packet.
  bool leaving = false;
};

}  // namespace uet::core
