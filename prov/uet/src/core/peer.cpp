// The flows of a Peer: opening, advancing and ending them.
#include "core/peer.hpp"

#include "util/memory.hpp"

namespace uet::core {
namespace {

constexpr unsigned kMostPdcsOfPeer = 256;

}  // namespace

Peer::Peer(Context& context, const net::Address& address, bool trusted, Time now)
    : context_{context}, address_{address}, vigil_{now} {
  if (!trusted) distrust(now);
  ++context.counters.active_peers;
}

Peer::~Peer() {
  if (stranger_) {
    context_.out.allowances().lift(address_);
  } else if (heard_) {
    context_.introductions.remember(address_);
  }
  --context_.counters.active_peers;
}

OutFlow& Peer::open_out_flow(Time now) {
  if (out_flow() != nullptr) return *out_;
  tally_.open_paths(context_.out.sink().entropy_count());
  out_ = std::make_unique<OutFlow>(context_, *this, address_, closing_, now);
  return *out_;
}

RudiFlow& Peer::open_rudi_flow(Time now) {
  if (rudi_) return *rudi_;
  tally_.open_paths(context_.out.sink().entropy_count());
  rudi_ = std::make_unique<RudiFlow>(context_, tally_, address_, now);
  return *rudi_;
}

Peer::Inbound Peer::find_target(wire::PdcId local) noexcept {
  for (InFlow& flow : in_) {
    if (pds::Target* target = flow.find(local)) return {&flow, target};
  }
  return {};
}

Peer::Inbound Peer::find_target(const wire::View<wire::Opening>& opening, wire::PdcId remote,
                                wire::Psn start) noexcept {
  for (InFlow& flow : in_) {
    if (flow.is_opened_by(opening)) return {&flow, flow.find(remote, start)};
  }
  return {};
}

bool Peer::may_open(const wire::View<wire::Opening>& opening) noexcept {
  // The opening may be the stale one, or forged, so only the process that has the address can settle this.
  bool contested = false;
  for (InFlow& flow : in_) contested = flow.contest(opening[wire::Opening::kIncarnation]) || contested;
  return !contested && (stranger_ ? stranger_may_open() : pdcs_held < kMostPdcsOfPeer) &&
         context_.pdcs.has_room_for(*this);
}

Peer::Inbound Peer::open_target(const wire::View<wire::Opening>& opening, wire::PdcId remote, wire::Psn start,
                                pds::Mode mode, Time now) {
  if (stranger_) {
    ++stranger_->openings;
    stranger_->last_message.reset();
  }
  InFlow* flow = find_target(opening, remote, start).flow;
  if (flow != nullptr && (flow->ended() || flow->is_outdated_by(opening))) {
    flow->abort(ses::Status::kPeerReset, now);
    in_.remove_if([&](const InFlow& each) { return &each == flow; });
    flow = nullptr;
  }
  if (flow == nullptr) flow = &in_.emplace_front(context_, tally_, address_, opening, now);
  return {flow, &flow->open(context_.pdcs.lease(*this), remote, start, mode, now)};
}

bool Peer::on_close_answer(wire::PdcId local, wire::Psn psn) noexcept {
  return closing_.remove_if(
             [&](const ClosingPdc& pdc) { return pdc.lease.id() == local && pdc.farewell.psn() == psn; }) > 0;
}

bool Peer::can_wait(Time now) noexcept {
  if (rudi_ || out_of_memory_ || in_.size() != 1 || (out_ && !out_->has_nothing_to_send())) return false;
  return in_.front().ack_deadline() > now;
}

Time Peer::advance(Time now) noexcept {
  watch(now);
  Time deadline = now;
  if (out_of_memory_ || !with_memory([&] { deadline = advance_flows(now); })) fail_for_memory(now);
  if (out_of_memory_) return now;
  return deadline == kNever ? kNever : std::min(deadline, vigil_.deadline());
}

Time Peer::advance_flows(Time now) {
  Time deadline = kNever;
  // Requests go before ACKs: one may take an ACK along, and none should wait behind one.
  if (out_) {
    out_->advance(in_.empty() ? nullptr : in_.front().owing_target(), now);
    if (out_->ended()) {
      out_.reset();
    } else {
      deadline = out_->deadline();
    }
  }
  if (rudi_) {
    const Time next = rudi_->advance(now);
    if (next == kNever) rudi_.reset();
    deadline = std::min(deadline, next);
  }
  const std::uint64_t unsent = out_ ? out_->outbox().packer().unsent_bytes() : 0;
  for (auto flow = in_.begin(); flow != in_.end();) {
    flow->advance(now);
    if (flow->ended()) {
      flow = in_.erase(flow);
    } else {
      deadline = std::min(deadline, flow++->deadline());
    }
  }
  for (auto pdc = closing_.begin(); pdc != closing_.end();) {
    if (pdc->farewell.advance(context_.out, now)) {
      deadline = std::min(deadline, pdc++->farewell.deadline());
    } else {
      pdc = closing_.erase(pdc);
    }
  }
  // A flow that ended above may have let a fenced operation go.
  return out_ && out_->outbox().packer().unsent_bytes() > unsent ? now : deadline;
}

void Peer::abort_in_flows(ses::Status status, Time now) noexcept {
  for (InFlow& flow : in_) flow.abort(status, now);
  in_.clear();
}

void Peer::fail_for_memory(Time now) noexcept {
  ++context_.counters.out_of_memory;
  // A burst under way still points into buffers that are about to be handed back.
  context_.out.flush();
  fail(ses::Status::kNoMemory, now);
}

void Peer::fail(ses::Status status, Time now) noexcept {
  if (is_awaited()) {
    ++context_.counters.peer_failures;
    context_.services.sink->warn(address_, ses::cause_of(status));
  }
  // Our flow goes first, or the end of a reply would let operations past their fence.
  if (out_) out_->abort(status, now);
  out_.reset();
  if (rudi_) rudi_->fail(status);
  rudi_.reset();
  abort_in_flows(status, now);
  out_of_memory_ = false;
}

void Peer::leave(Time now) {
  if (out_) out_->abort(ses::Status::kCancelled, now);
  rudi_.reset();
  for (InFlow& flow : in_) flow.leave(now);
}

}  // namespace uet::core
