#include "core/peer.hpp"

namespace uet::core {

OutFlow& Peer::open_out_flow(Time now) {
  if (out_flow() == nullptr) out_ = std::make_unique<OutFlow>(context_, *this, address_, closing_, now);
  return *out_;
}

RudiFlow& Peer::open_rudi_flow(Time now) {
  if (!rudi_) rudi_ = std::make_unique<RudiFlow>(context_, address_, now);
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

Peer::Inbound Peer::open_target(const wire::View<wire::Opening>& opening, wire::PdcId remote, wire::Psn start,
                                pds::Mode mode, Time now) {
  InFlow* flow = find_target(opening, remote, start).flow;
  if (flow == nullptr) flow = &in_.emplace_front(context_, address_, opening, now);
  return {flow, &flow->open(context_.pdcs.lease(*this), remote, start, mode)};
}

bool Peer::on_close_answer(wire::PdcId local, wire::Psn psn) noexcept {
  return closing_.remove_if(
             [&](const ClosingPdc& pdc) { return pdc.lease.id() == local && pdc.farewell.psn() == psn; }) > 0;
}

Time Peer::advance(Time now) {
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

void Peer::abort_in_flows(ses::Status status, Time now) {
  for (InFlow& flow : in_) flow.abort(status, now);
}

void Peer::leave(Time now) {
  if (out_) out_->abort(ses::Status::kCancelled, now);
  rudi_.reset();
  for (InFlow& flow : in_) flow.leave(now);
}

}  // namespace uet::core
