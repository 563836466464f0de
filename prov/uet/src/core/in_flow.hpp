#pragma once

#include <list>
#include <map>

#include "core/context.hpp"
#include "pds/farewell.hpp"
#include "pds/patience.hpp"
#include "pds/target.hpp"
#include "ses/assembler.hpp"

namespace uet::core {

/// A request packet, checked and taken apart.
struct RequestPacket {
  pds::Arrival arrival;
  wire::NextHeader next_header;
  Bytes ses_bytes;
  const ses::Request& request;
};

/// One flow from a peer: the PDCs that it has opened to us, and the packets that came before their turn.
class InFlow final : private cc::Claimant {
 public:
  InFlow(Context& context, pds::Tally& tally, const net::Address& from, const wire::View<wire::Opening>& opening,
         Time now);
  ~InFlow() override;
  InFlow(const InFlow&) = delete;
  InFlow& operator=(const InFlow&) = delete;

  bool is_opened_by(const wire::View<wire::Opening>& opening) const noexcept;
  /// Whether the opening counts messages as taken that we have not had. An earlier process at our address took them,
  /// and what we have of the flow is late copies.
  bool is_outdated_by(const wire::View<wire::Opening>& opening) const noexcept {
    return assembler_.is_short_of(opening[wire::Opening::kOldestSequence]);
  }
  pds::Target* find(wire::PdcId local) noexcept;
  pds::Target* find(wire::PdcId remote, wire::Psn start) noexcept;
  pds::Target& open(PdcTable::Lease lease, wire::PdcId remote, wire::Psn start, pds::Mode mode, Time now);
  /// One that owes an ACK, if any does.
  pds::Target* owing_target() noexcept;
  Time ack_deadline() const noexcept;

  void on_request(pds::Target& target, const RequestPacket& packet, Time now);
  /// False if it is not a control packet for a target.
  bool on_control(pds::Target& target, const wire::View<wire::Control>& control, Duration waited, Time now);
  /// False unless it says that the peer does not know the PDC, which then ends.
  bool on_nack(pds::Target& target, const wire::View<wire::Nack>& nack, Time now);
  /// Whether that is another process than the flow's. If so, the flow's is asked at once whether it lives.
  bool contest(std::uint64_t incarnation) noexcept;
  void on_demand(cc::CreditTotal total, Time now) noexcept { context_.credit_pacer.on_demand(*this, total, now); }

  /// Whether it has part of what the peer has sent, and needs the rest.
  bool waits() const noexcept { return assembler_.has_half_messages() || !held_.empty(); }
  /// Whether a live peer would have closed it, or said something, by now.
  bool is_overdue(Time now) const noexcept { return now >= overdue_from(); }
  void send_keep_alives(Time now) noexcept;
  void advance(Time now);
  Time deadline() const noexcept;
  /// Asks the peer to close its PDCs.
  void leave(Time now);
  /// Drops the PDCs, so that the peer's next packet on one fails its flow.
  void abort(ses::Status status, Time now);
  bool ended() const noexcept { return pdcs_.empty(); }
  void inspect(PeerCounters& counters, Time now) const noexcept;

 private:
  struct Pdc {
    PdcTable::Lease lease;
    pds::Target target;
    std::optional<pds::Farewell> farewell;
  };
  struct Held {
    wire::PdcId pdc;
    wire::Psn psn;
    wire::NextHeader next_header;
    std::vector<std::byte> ses_bytes;
  };

  static std::size_t footprint(std::size_t packet_size) noexcept { return packet_size + 2 * sizeof(Held); }
  void send_credit(Time now) noexcept override;
  pds::Target* find_if(auto matches) noexcept;
  void hold(pds::Target& target, const RequestPacket& packet, ses::Sequence sequence, Time now);
  void release_held(Time now);
  Time overdue_from() const noexcept;
  Time keep_alive_deadline() const noexcept;
  void close(const pds::Target& target, Time now);
  void close_if(auto matches, ses::Status status, Time now);

  Context& context_;
  pds::Tally& tally_;
  net::Address from_;
  std::uint64_t incarnation_;
  std::uint32_t flow_;
  Time last_heard_;
  Time last_keep_alive_;
  bool contested_ = false;
  pds::Patience patience_{context_.config.peer_timeout};
  bool warned_of_limit_ = false;
  std::list<Pdc> pdcs_;
  ses::Assembler assembler_;
  std::multimap<ses::Sequence, Held> held_;
};

}  // namespace uet::core
