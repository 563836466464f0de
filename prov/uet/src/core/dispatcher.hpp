#pragma once

#include "core/connectionless.hpp"
#include "core/peer_table.hpp"

namespace uet::core {

/// Checks each arriving packet, and hands it to the PDC that it names.
class Dispatcher {
 public:
  Dispatcher(Context& context, PeerTable& peers) noexcept : context_{context}, peers_{peers} {}

  void dispatch(const net::Packet& packet, Time now) noexcept;

 private:
  Outcome route(const net::Packet& packet, Time now);
  Outcome on_request(const net::Packet& packet, Time now);
  Outcome on_predicted(const net::Packet& packet, Time now);
  Outcome on_trimmed(const net::Packet& packet);
  void on_bundled_ack(const net::Packet& packet, const wire::View<wire::AckCc>& ack, Time now);
  Outcome on_ack(const net::Packet& packet, Time now);
  Outcome on_nack(const net::Packet& packet, Time now);
  Outcome on_control(const net::Packet& packet, Time now);
  Outcome on_rudi_response(const net::Packet& packet, Time now);
  Outcome on_clear_request(const pds::Link& link, const wire::View<wire::Control>& request) noexcept;
  Outcome on_introduction(const wire::View<wire::Control>& control) noexcept;

  Peer* hear(Peer* peer) noexcept;
  Peer* peer_of(const pds::Link& link) noexcept;
  Peer::Inbound find_target(const pds::Link& link) noexcept;
  Peer::Inbound find_or_open_target(const net::Ip& source, const wire::View<wire::Request>& header,
                                    const wire::View<wire::Opening>& opening, pds::Mode mode, Time now);
  Outcome refuse_unknown(const pds::Link& link, wire::Psn psn, bool retransmitted, Time now) noexcept;

  Context& context_;
  PeerTable& peers_;
  // Of the packet being dispatched.
  const net::Packet* packet_ = nullptr;
  Time now_;
  Peer* sender_ = nullptr;
};

}  // namespace uet::core
