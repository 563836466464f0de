#pragma once

#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>

#include "core/in_flow.hpp"
#include "core/inspection.hpp"
#include "core/out_flow.hpp"
#include "core/reply_habit.hpp"
#include "core/rudi_flow.hpp"
#include "core/vigil.hpp"

namespace uet::core {

using ReadyHook = boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
using TimerHook = boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// Another endpoint, for as long as a PDC or an operation joins us to it.
class Peer : public ReadyHook, public TimerHook, public PdcHolder {
 public:
  struct Inbound {
    InFlow* flow = nullptr;
    pds::Target* target = nullptr;
  };

  /// Unless it is `trusted` it is a stranger, whose address may have been forged.
  Peer(Context& context, const net::Address& address, bool trusted, Time now);
  ~Peer();
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;

  const net::Address& address() const noexcept { return address_; }
  bool trusted() const noexcept { return !stranger_; }
  void trust() noexcept {
    if (!stranger_) return;
    context_.out.allowances().lift(address_);
    context_.introductions.refund(std::exchange(stranger_, std::nullopt)->charged);
  }
  /// A packet has come that seems to be the peer's.
  void on_heard(const net::Packet& packet, Time now) noexcept {
    vigil_.on_heard(now - packet.waited);
    heard_ = true;
    ++tally_.peer().rx_packets;
    tally_.peer().rx_bytes += packet.bytes.size();
    if (stranger_) [[unlikely]]
      on_stranger_heard(packet.bytes.size(), now);
  }
  /// Whether it may have the request taken in now. A stranger gets little state, and nothing of our memory.
  bool may_request(const ses::Request& request) noexcept { return !stranger_ || admit_from_stranger(request); }

  OutFlow* out_flow() noexcept { return out_ && !out_->ended() ? out_.get() : nullptr; }
  OutFlow& open_out_flow(Time now);
  RudiFlow* rudi_flow() noexcept { return rudi_.get(); }
  RudiFlow& open_rudi_flow(Time now);

  Inbound find_target(wire::PdcId local) noexcept;
  Inbound find_target(const wire::View<wire::Opening>& opening, wire::PdcId remote, wire::Psn start) noexcept;
  /// False while it must wait for an id, or for the flows of another process at its address to prove dead.
  bool may_open(const wire::View<wire::Opening>& opening) noexcept;
  Inbound open_target(const wire::View<wire::Opening>& opening, wire::PdcId remote, wire::Psn start, pds::Mode mode,
                      Time now);
  /// Any answer to a close command ends the PDC. False if `local` and `psn` name none.
  bool on_close_answer(wire::PdcId local, wire::Psn psn) noexcept;

  /// Sends what is due, and returns when to call again. kNever means that the peer can be forgotten.
  Time advance(Time now) noexcept;
  /// Whether the packets just taken leave `advance` nothing to send at once.
  bool can_wait(Time now) noexcept;
  /// Whether a close must wait for it. A peer that waits for us keeps a PDC open.
  bool has_obligations() const noexcept { return out_ && out_->outbox().has_obligations(!in_.empty()); }
  void abort_in_flows(ses::Status status, Time now) noexcept;
  /// Ends all that joins us to it, because something could not be stored.
  void fail_for_memory(Time now) noexcept;
  /// The same at the next `advance`, for callers that are inside one of its flows.
  void fail_for_memory_soon() noexcept { out_of_memory_ = true; }
  /// Gives up what we have not delivered, and closes the PDCs of both directions.
  void leave(Time now);

  pds::Tally& tally() noexcept { return tally_; }
  /// All but what was sent, which is kept by path.
  PeerCounters counters(Time now) const noexcept;
  PeerReport report(bool with_paths, Time now) const;

  /// When the engine will next advance it.
  Time scheduled = kNever;
  /// To messages whose ACK the peer waits for. That ACK should seldom wait for a reply, since an application that goes
  /// off to compute would leave it to the helper thread. The bound includes sending the ACK first.
  ReplyHabit prompt_replies{0us, 20us};
  /// After other messages, by an application that takes its peers in turn.
  ReplyHabit return_visits{pds::kAckDelay / 2, pds::kLongestAckDelay};

 private:
  struct Stranger {
    Time first_heard;
    Time next_challenge;
    unsigned openings = 0;
    std::uint64_t charged = 0;
    std::optional<ses::Sequence> last_message;
  };

  void distrust(Time now);
  bool stranger_may_open() const noexcept;
  void on_stranger_heard(std::size_t packet_size, Time now) noexcept;
  bool admit_from_stranger(const ses::Request& request) noexcept;
  Time advance_flows(Time now);
  bool is_awaited() const noexcept {
    return (out_ && out_->waits()) || rudi_ || std::ranges::any_of(in_, &InFlow::waits);
  }
  void watch(Time now) noexcept;
  bool was_refused(Duration within) noexcept;
  bool has_sent(Bytes quote) noexcept;
  void fail(ses::Status status, Time now) noexcept;

  Context& context_;
  net::Address address_;
  std::optional<Stranger> stranger_;
  bool heard_ = false;
  bool out_of_memory_ = false;
  Vigil vigil_;
  pds::Tally tally_{context_.counters};
  std::list<ClosingPdc> closing_;
  std::list<InFlow> in_;
  std::unique_ptr<OutFlow> out_;
  std::unique_ptr<RudiFlow> rudi_;
};

}  // namespace uet::core
