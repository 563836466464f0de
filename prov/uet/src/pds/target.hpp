#pragma once

#include <map>
#include <optional>
#include <vector>

#include "cc/back_pressure.hpp"
#include "pds/psn_set.hpp"
#include "pds/return_paths.hpp"
#include "pds/timing.hpp"
#include "pds/transmitter.hpp"

namespace uet::pds {

/// A request, as far as the PDC cares.
struct Arrival {
  Mode mode = Mode::kRud;
  wire::Psn psn;
  std::size_t size = 0;
  bool retransmitted = false;
  bool marked = false;
  Duration ack_within = kAckDelay;
  Duration waited{};
  /// The share of the receive buffer that was taken.
  double backlog = 0;
};

/// The receiving end of a PDC: it lets each PSN through once, and acknowledges.
class Target {
 public:
  Target(const Link& link, wire::Psn start, Mode mode, Transmitter& out, Tally& tally) noexcept
      : link_{link}, start_{start}, mode_{mode}, out_{out}, tally_{tally}, received_{start}, cleared_{start - 1} {}

  const Link& link() const noexcept { return link_; }
  wire::Psn start() const noexcept { return start_; }

  /// True for a packet that is new; the caller then accepts or refuses it. Any other is answered here.
  [[nodiscard]] bool admit(const Arrival& arrival, Time now);
  /// The packet was processed. A `response` that is not empty is kept, and repeated on demand, until it is cleared.
  void accept(const Arrival& arrival, Bytes response, Time now);
  /// The packet is stored, and `resolve` will give its response.
  void accept_pending(const Arrival& arrival, Time now);
  void resolve(wire::Psn psn, Bytes response, Time now);
  void refuse(const Arrival& arrival, wire::NackCode code) noexcept;

  /// The initiator has the responses up to `psn`.
  void clear(wire::Psn psn, Time now) noexcept;
  void on_probe(wire::Psn sack_base, std::uint16_t opaque, Duration waited, Time now) noexcept;
  void on_ack_request(wire::Psn psn, Time now) noexcept;
  /// Asks for a clear. An initiator that does not know the PDC refuses our first PSN instead.
  void send_keep_alive(Time now) noexcept;
  /// Acknowledges a close command. False if `psn` cannot belong to this PDC.
  [[nodiscard]] bool on_close(wire::Psn psn, Time now) noexcept;

  /// When an ACK must leave, or kNever if none is owed.
  Time ack_deadline() const noexcept { return owed_ ? owed_->deadline : kNever; }
  /// The ACK that is owed, which the caller must send.
  wire::Builder<wire::AckCc> take_ack(Time now) noexcept;
  void send_ack(Time now) noexcept;
  /// Makes it the last packet of the burst under way to the peer, if that has room, which saves a system call.
  void add_ack_to_burst(Time now) noexcept;
  void send_control(Bytes packet, Time now) noexcept { out_.send_control(link_.peer, pick_path(now), packet); }

 private:
  /// What the next ACK has to say.
  struct Owed {
    wire::Psn trigger;
    wire::Psn lowest;
    wire::Psn highest;
    Time deadline;
    std::optional<Time> trigger_arrived;
    bool retransmitted = false;
    bool marked = false;
  };

  wire::Psn cumulative() const noexcept;
  bool in_window(wire::Psn psn) const noexcept {
    return psn.within(cumulative() - PsnSet::kRange, cumulative() + PsnSet::kRange);
  }
  void record(const Arrival& arrival, Time now);
  void owe_ack(wire::Psn psn, Time deadline, Time now) noexcept;
  void owe_ack(const Arrival& arrival, Time now) noexcept;
  void send_response(wire::Psn psn, Bytes response, Time now) noexcept;
  wire::Builder<wire::AckCc> ack_from(wire::Psn sack_base) const noexcept;
  void send(Bytes ack, Time now, Bytes response = {}) noexcept;
  net::Entropy pick_path(Time now) noexcept { return paths_.pick(out_.sink().entropy_count(), now); }
  void blame_last_ack(Duration waited, Time now) noexcept;

  Link link_;
  wire::Psn start_;
  Mode mode_;
  Transmitter& out_;
  Tally& tally_;
  PsnSet received_;
  wire::Psn cleared_;
  std::uint64_t received_bytes_ = 0;
  /// PSNs that the cumulative ACK must not pass, with their responses. Empty ones are pending.
  std::map<wire::Psn, std::vector<std::byte>> kept_;
  std::optional<Owed> owed_;
  /// A packet that asked for an ACK, and overtook others on its way.
  std::optional<wire::Psn> asked_early_;
  cc::BackPressure back_pressure_;
  ReturnPaths paths_;
  /// The path of the last ACK, unless that rode with a request.
  std::optional<net::Entropy> last_ack_path_;
  Time last_ack_;
};

}  // namespace uet::pds
