#pragma once

#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>

#include "core/in_flow.hpp"
#include "core/out_flow.hpp"
#include "core/rudi_flow.hpp"

namespace uet::core {

using ReadyHook = boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
using TimerHook = boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// Another endpoint, for as long as a PDC or an operation joins us to it.
class Peer : public ReadyHook, public TimerHook {
 public:
  struct Inbound {
    InFlow* flow = nullptr;
    pds::Target* target = nullptr;
  };

  Peer(Context& context, const net::Address& address) noexcept : context_{context}, address_{address} {
    ++context.counters.active_peers;
  }
  ~Peer() { --context_.counters.active_peers; }
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;

  const net::Address& address() const noexcept { return address_; }
  OutFlow* out_flow() noexcept { return out_ && !out_->ended() ? out_.get() : nullptr; }
  OutFlow& open_out_flow(Time now);
  RudiFlow* rudi_flow() noexcept { return rudi_.get(); }
  RudiFlow& open_rudi_flow(Time now);

  Inbound find_target(wire::PdcId local) noexcept;
  Inbound find_target(const wire::View<wire::Opening>& opening, wire::PdcId remote, wire::Psn start) noexcept;
  Inbound open_target(const wire::View<wire::Opening>& opening, wire::PdcId remote, wire::Psn start, pds::Mode mode,
                      Time now);
  /// Any answer to a close command ends the PDC. False if `local` and `psn` name none.
  bool on_close_answer(wire::PdcId local, wire::Psn psn) noexcept;

  /// Sends what is due, and returns when to call again. kNever means that the peer can be forgotten.
  Time advance(Time now);
  /// Whether a close must wait for it. A peer that waits for us keeps a PDC open.
  bool has_obligations() const noexcept { return out_ && out_->outbox().has_obligations(!in_.empty()); }
  void abort_in_flows(ses::Status status, Time now);
  /// Gives up what we have not delivered, and closes the PDCs of both directions.
  void leave(Time now);

  /// When the engine will next advance it.
  Time scheduled = kNever;

 private:
  Context& context_;
  net::Address address_;
  std::list<ClosingPdc> closing_;
  std::list<InFlow> in_;
  std::unique_ptr<OutFlow> out_;
  std::unique_ptr<RudiFlow> rudi_;
};

}  // namespace uet::core
