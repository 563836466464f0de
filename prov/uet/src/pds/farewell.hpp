#pragma once

#include "pds/timing.hpp"
#include "pds/transmitter.hpp"

namespace uet::pds {

/// Repeats a close command or a close request until its owner drops it, or kFarewellTime is over.
class Farewell {
 public:
  Farewell(const Link& link, wire::ControlType type, wire::Psn psn, Duration interval, Time now) noexcept
      : link_{link}, type_{type}, psn_{psn}, interval_{interval}, started_{now}, deadline_{now} {}

  const Link& link() const noexcept { return link_; }
  wire::Psn psn() const noexcept { return psn_; }
  Time deadline() const noexcept { return deadline_; }

  /// False once it has given up.
  [[nodiscard]] bool advance(Transmitter& out, Time now) noexcept {
    using wire::Control;
    if (now < deadline_) return true;
    if (attempts_ > 0 && now - started_ >= kFarewellTime) return false;
    auto packet = link_.control(type_, psn_);
    packet.set(Control::kAckRequested, true).set(Control::kRetransmitted, attempts_ > 0);
    out.send_control(link_.peer, out.query_entropy(attempts_++), packet.bytes());
    deadline_ = now + backoff(interval_, now - started_);
    return true;
  }

 private:
  Link link_;
  wire::ControlType type_;
  wire::Psn psn_;
  Duration interval_;
  Time started_;
  Time deadline_;
  unsigned attempts_ = 0;
};

}  // namespace uet::pds
