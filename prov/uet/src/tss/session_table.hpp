#pragma once

#include <deque>

#include "tss/session.hpp"

namespace uet::tss {

/// An endpoint's sessions. It hears a peer in any number of them, and sends in the current one.
class SessionTable {
 public:
  /// Greetings can be recorded and played again, so only this many of the sessions that they open may go unused.
  static constexpr std::size_t kMostUnconfirmed = 16'384;

  explicit SessionTable(Counters& counters) : counters_{counters} {}

  bool empty() const noexcept { return by_id_.empty(); }
  Session* find(wire::SessionId id) const noexcept {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? nullptr : found->second.get();
  }
  /// The one with which we answered a question that had this salt.
  Session* find_answered(const Salt& salt) const noexcept {
    const auto found = answered_.find(salt[0]);
    return found == answered_.end() || found->second->terms().theirs.salt != salt ? nullptr : found->second;
  }
  /// Null unless we can send in it.
  Session* current(const net::Address& peer, Time now) const noexcept {
    const auto found = current_.find(peer);
    return found == current_.end() || !found->second->can_send(now) ? nullptr : found->second;
  }
  void make_current(Session& session) { current_[session.terms().peer] = &session; }

  /// Its id must be free.
  Session& add(const Session::Terms& terms, Time now) {
    if (!terms.we_opened) make_room_for(terms.ours.id);
    Session& session = *by_id_.emplace(terms.ours.id, std::make_unique<Session>(terms, counters_, now)).first->second;
    ++counters_.tss_sessions_opened;
    ++counters_.tss_sessions;
    if (!terms.we_opened) answered_[terms.theirs.salt[0]] = &session;
    return session;
  }

  /// Leaves no trace if it throws.
  Session& add_as_current(const Session::Terms& terms, Time now) {
    Session& session = add(terms, now);
    try {
      make_current(session);
    } catch (const std::bad_alloc&) {
      erase(by_id_.find(terms.ours.id));
      throw;
    }
    return session;
  }

  void for_each(auto visit) const {
    for (const auto& [id, session] : by_id_) visit(*session);
  }

  void erase_if(auto matches) {
    for (auto entry = by_id_.begin(); entry != by_id_.end();) {
      entry = matches(*entry->second) ? erase(entry) : std::next(entry);
    }
    if (empty()) latest_answers_.clear();
  }

 private:
  using ById = HashMap<wire::SessionId, std::unique_ptr<Session>>;

  void make_room_for(wire::SessionId id) {
    latest_answers_.push_back(id);
    if (latest_answers_.size() <= kMostUnconfirmed) return;
    const auto oldest = by_id_.find(latest_answers_.front());
    latest_answers_.pop_front();
    if (oldest != by_id_.end() && !oldest->second->confirmed()) erase(oldest);
  }

  ById::iterator erase(ById::iterator entry) noexcept {
    const Session* session = entry->second.get();
    const auto unlist = [&](auto& index, const auto& key) {
      if (const auto found = index.find(key); found != index.end() && found->second == session) index.erase(found);
    };
    unlist(current_, session->terms().peer);
    unlist(answered_, session->terms().theirs.salt[0]);
    --counters_.tss_sessions;
    return by_id_.erase(entry);
  }

  Counters& counters_;
  ById by_id_;
  HashMap<net::Address, Session*> current_;
  HashMap<std::uint64_t, Session*> answered_;
  std::deque<wire::SessionId> latest_answers_;
};

}  // namespace uet::tss
