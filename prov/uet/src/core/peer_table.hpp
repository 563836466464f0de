#pragma once

#include "core/header_prediction.hpp"

namespace uet::core {

/// The active peers, and when each needs attention. The work of a turn does not depend on how many are waiting.
class PeerTable {
 public:
  explicit PeerTable(Context& context) : context_{context} {}

  bool empty() const noexcept { return peers_.empty(); }
  void for_each(auto visit) {
    for (const auto& [address, peer] : peers_) visit(*peer);
  }

  Peer* find(const net::Address& address) noexcept {
    const auto found = peers_.find(address);
    return found == peers_.end() ? nullptr : found->second.get();
  }

  /// It is not here yet. It will be advanced in the next turn.
  Peer& add(const net::Address& address, bool trusted, Time now) {
    Peer& peer = *peers_.emplace(address, std::make_unique<Peer>(context_, address, trusted, now)).first->second;
    wake(peer);
    return peer;
  }

  /// For one that the application has named. It will be advanced in the next turn.
  Peer& open(const net::Address& address, Time now) {
    Peer* peer = find(address);
    if (peer == nullptr) return add(address, true, now);
    peer->trust();
    wake(*peer);
    return *peer;
  }

  void wake(Peer& peer) noexcept {
    if (!peer.ReadyHook::is_linked()) ready_.push_back(peer);
  }

  Time deadline() const noexcept {
    if (!ready_.empty()) return Time{};
    return std::min(timers_.empty() ? kNever : timers_.begin()->scheduled, context_.credit_pacer.deadline());
  }

  /// Whether just one peer has been woken, and it has nothing to send at once.
  bool can_wait(Time now) noexcept {
    return !ready_.empty() && &ready_.front() == &ready_.back() && ready_.front().can_wait(now);
  }

  /// Gives one turn to each peer that was woken or is due.
  void advance(Time now) noexcept {
    context_.credit_pacer.advance(now);
    for (; !timers_.empty() && timers_.begin()->scheduled <= now; timers_.erase(timers_.begin())) {
      wake(*timers_.begin());
    }
    while (!ready_.empty()) advance(ready_.front(), now);
  }

  /// May destroy `peer`.
  void advance(Peer& peer, Time now) noexcept {
    prediction.forget();
    const Time deadline = peer.advance(now);
    peer.ReadyHook::unlink();
    if (deadline == kNever) {
      peers_.erase(net::Address{peer.address()});
    } else if (!peer.TimerHook::is_linked() || deadline < peer.scheduled) {
      // A deadline that moves later is left to fire early, which is cheaper than following it.
      peer.TimerHook::unlink();
      peer.scheduled = deadline;
      timers_.insert(peer);
    }
  }

  /// It points into a peer, so it ends with the next turn of any.
  HeaderPrediction prediction;

 private:
  struct Sooner {
    bool operator()(const Peer& a, const Peer& b) const noexcept { return a.scheduled < b.scheduled; }
  };
  using Uncounted = boost::intrusive::constant_time_size<false>;

  Context& context_;
  boost::intrusive::list<Peer, boost::intrusive::base_hook<ReadyHook>, Uncounted> ready_;
  boost::intrusive::multiset<Peer, boost::intrusive::base_hook<TimerHook>, boost::intrusive::compare<Sooner>, Uncounted>
      timers_;
  HashMap<net::Address, std::unique_ptr<Peer>> peers_;
};

}  // namespace uet::core
