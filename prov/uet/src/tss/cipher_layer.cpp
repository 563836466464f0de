#include "tss/cipher_layer.hpp"

#include <algorithm>

namespace uet::tss {
namespace {

using wire::PdsType;
using wire::SessionId;

static_assert(Settings::kSealedOverhead == wire::Tss::kSize + wire::Tss::kTagSize);

/// OpenSSL starts on each piece so slowly that packets up to this size are quicker joined first.
constexpr std::size_t kGatherLimit = 2 * kKiB;

/// Nothing answers an answer, so silence after one means nothing.
bool expects_answer(const net::Burst& burst) noexcept {
  const iovec& first = burst.pieces.front();
  const auto header = wire::View<wire::Prologue>::parse({static_cast<const std::byte*>(first.iov_base), first.iov_len});
  const PdsType type = header ? (*header)[wire::Prologue::kType] : PdsType::kControl;
  return type != PdsType::kAck && type != PdsType::kAckCc && type != PdsType::kNack;
}

Session::End end_of(const Greeting& greeting) noexcept {
  return {greeting.sender_session, greeting.is_answer ? greeting.answerer_salt : greeting.opener_salt,
          greeting.rekey_packets};
}

/// If OpenSSL or the key source fails, the packet in hand is lost, and the protocol recovers as from any loss.
void count_failure(std::uint64_t& counter, auto work) noexcept {
  try {
    work();
  } catch (const std::exception&) {
    ++counter;
  }
}

}  // namespace

CipherLayer::CipherLayer(const Surroundings& around, const Settings& settings)
    : Layer{around, Settings::kSealedOverhead},
      source_{settings.keys},
      rekey_packets_{settings.rekey_packets},
      keys_{source_->keys()},
      process_{source_->process()},
      sessions_{around.counters} {
  // A library without the cipher should fail here, where the user is told.
  const Cipher trial{{}};
}

void CipherLayer::send(const net::Burst& burst) noexcept {
  count_failure(around().counters.tss_errors, [&] {
    keep_up();
    Session* session = sessions_.current(burst.destination, now());
    if (session == nullptr) return open(burst.destination).held.add(burst);
    send_sealed(*session, burst);
    if (session->is_in_doubt(now()) || session->is_outdated(now())) open(burst.destination);
  });
}

std::optional<net::Packet> CipherLayer::receive(const net::Packet& packet) {
  std::optional<net::Packet> opened;
  count_failure(around().counters.tss_errors, [&] {
    keep_up();
    opened = route(packet);
  });
  return opened;
}

void CipherLayer::advance() {
  set_deadline(kNever);
  count_failure(around().counters.tss_errors, [&] { keep_up(); });
  for (auto entry = openings_.begin(); entry != openings_.end();) {
    Opening& opening = *entry->second;
    if (now() >= opening.expiry) {
      entry = openings_.erase(entry);
      continue;
    }
    if (now() >= opening.next_greeting)
      count_failure(around().counters.tss_errors, [&] { ask(entry->first, opening); });
    // Those that fall due close together share one pass.
    wake_by(std::max(std::min(opening.next_greeting, opening.expiry), now() + kShortestGreetingWait / 2));
    ++entry;
  }
  if (!sessions_.empty()) wake_by(next_review_);
}

void CipherLayer::hold_until(Time time) noexcept {
  for (const auto& [peer, opening] : openings_) {
    opening->expiry = std::min(opening->expiry, time);
    wake_by(time);
  }
}

/// Comes before any use of a session or an opening.
void CipherLayer::keep_up() {
  if (const std::uint64_t process = source_->process(); std::exchange(process_, process) != process) {
    // The parent goes on with these salts and counters.
    sessions_.erase_if([](const Session&) { return true; });
    openings_.clear();
  }
  if (now() >= next_review_) review();
}

void CipherLayer::review() {
  next_review_ = now() + kReviewInterval;
  if (const Keys& keys = source_->keys(); keys != keys_) {
    keys_ = Keys{keys};
    // Only now, and not when a peer opens one with our second key: the two of us would never stop replacing them.
    sessions_.for_each([&](Session& session) {
      if (session.terms().key != keys_.front()) session.mark_outdated();
    });
  }
  sessions_.erase_if([&](const Session& session) {
    return session.has_expired(now()) || !std::ranges::contains(keys_, session.terms().key);
  });
  sessions_.for_each([&](const Session& session) {
    const net::Address& peer = session.terms().peer;
    if (session.is_outdated(now()) && sessions_.current(peer, now()) == &session) open(peer);
  });
}

CipherLayer::Opening& CipherLayer::open(const net::Address& peer) {
  const auto found = openings_.find(peer);
  if (found != openings_.end() && now() < found->second->expiry) return *found->second;
  std::unique_ptr<Opening> fresh{
      new Opening{draw_end(), now(), now(), now() + kOpeningLifetime, HeldBursts{held_bytes_}}};
  Opening& opening = *openings_.insert_or_assign(peer, std::move(fresh)).first->second;
  ask(peer, opening);
  return opening;
}

Session::End CipherLayer::draw_end() {
  Session::End end{.rekey_packets = rekey_packets_};
  source_->draw(std::as_writable_bytes(std::span{end.salt}));
  while (end.id == SessionId::kNone || sessions_.find(end.id) != nullptr) {
    source_->draw(std::as_writable_bytes(std::span{&end.id, 1}));
  }
  return end;
}

void CipherLayer::ask(const net::Address& peer, Opening& opening) {
  opening.next_greeting = now() + std::clamp(now() - opening.asked, kShortestGreetingWait, kReviewInterval / 4);
  wake_by(opening.next_greeting);
  const Session* known = sessions_.current(peer, now());
  const bool will_do = known != nullptr && !known->is_outdated(now());
  greet(peer, opening.ours,
        {.receiver_session = will_do ? known->terms().theirs.id : SessionId::kNone, .opener_salt = opening.ours.salt},
        keys_.front());
}

void CipherLayer::finish_opening(Session& session) {
  const auto found = openings_.find(session.terms().peer);
  if (found == openings_.end()) return;
  const std::unique_ptr<Opening> opening = std::move(found.value());
  openings_.erase(found);
  if (now() < opening->expiry) opening->held.for_each([&](const net::Burst& burst) { send_sealed(session, burst); });
}

void CipherLayer::greet(const net::Address& peer, const Session::End& ours, Greeting greeting, const Key& key) {
  greeting.listening_port = around().local.port;
  greeting.rekey_packets = ours.rekey_packets;
  greeting.sender_session = ours.id;
  Greeting::Encoded packet = greeting.encode(around().local.ip, peer, key);
  ++around().counters.tss_greetings_sent;
  around().network.send(control_burst(peer, {packet.data(), packet.size()}));
}

void CipherLayer::send_sealed(Session& session, const net::Burst& burst) {
  forward(burst, [&](std::span<const iovec> pieces, MutableBytes room) {
    if (room.size() > kGatherLimit) return session.seal(pieces, room, now());
    const iovec whole{&room[wire::Tss::kSize], room.size() - Settings::kSealedOverhead};
    gather(pieces, static_cast<std::byte*>(whole.iov_base));
    session.seal({&whole, 1}, room, now());
  });
  if (burst.size > 0 && expects_answer(burst)) session.expect_answer(now());
}

/// An empty packet shows the peer that we have the session.
void CipherLayer::send_control(Session& session, Bytes packet) {
  std::array<std::byte, wire::Nack::kSize + Settings::kSealedOverhead> room;
  const iovec plain{const_cast<std::byte*>(packet.data()), packet.size()};
  const MutableBytes sealed = std::span{room}.first(packet.size() + Settings::kSealedOverhead);
  session.seal({&plain, 1}, sealed, now());
  around().network.send(control_burst(session.terms().peer, {sealed.data(), sealed.size()}));
}

/// Each takes the next path, so that a dead one cannot stop them all.
net::Burst CipherLayer::control_burst(const net::Address& peer, const iovec& packet) noexcept {
  return {.destination = peer,
          .entropy = static_cast<net::Entropy>(rotation_++ % entropy_count()),
          .traffic_class = net::TrafficClass::kControl,
          .packet_size = packet.iov_len,
          .size = packet.iov_len,
          .pieces = {&packet, 1}};
}

std::optional<net::Packet> CipherLayer::route(const net::Packet& packet) {
  const auto header = wire::View<wire::TssPrologue>::parse(packet.bytes);
  if (!header || (*header)[wire::Tss::kType] != PdsType::kTss) {
    around().complaints.add(Fault::kMissingKey, packet);
    return std::nullopt;
  }
  const SessionId id = (*header)[wire::Tss::kSession];
  Session* session = sessions_.find(id);
  if (id == SessionId::kNone) {
    on_greeting(packet);
  } else if (session == nullptr || session->terms().peer.ip != packet.source.ip) {
    ++around().counters.rx_stray;
  } else if (packet.trim != net::Trim::kNone) {
    on_trimmed(*session, packet);
  } else {
    return on_sealed(*session, packet);
  }
  return std::nullopt;
}

void CipherLayer::on_greeting(const net::Packet& packet) {
  const std::optional<Greeting> greeting = Greeting::parse(packet.bytes);
  if (!greeting) {
    ++around().counters.rx_malformed;
    return;
  }
  if (greeting->version != wire::Greeting::kOurVersion) return around().complaints.add(Fault::kOtherVersion, packet);

  Fault fault = Fault::kOtherKey;
  for (const Key& key : keys_) {
    if (key.id() != greeting->key_id) continue;
    fault = Fault::kBadTag;
    if (!Greeting::is_authentic(packet, around().local, key)) continue;
    const net::Address peer{packet.source.ip, greeting->listening_port};
    return greeting->is_answer ? on_answer(peer, *greeting, key) : on_question(peer, *greeting, key);
  }
  around().complaints.add(fault, packet);
}

/// It may be a recording, so it changes nothing that is in use.
void CipherLayer::on_question(const net::Address& peer, const Greeting& question, const Key& key) {
  if (Session* known = sessions_.find(question.receiver_session);
      known != nullptr && known->terms().peer == peer && known->can_send(now()) && !known->is_outdated(now())) {
    return send_control(*known, {});
  }
  const Session* session = sessions_.find_answered(question.opener_salt);
  if (session == nullptr || session->terms().key != key) {
    session = &sessions_.add({key, peer, false, draw_end(), end_of(question), now()}, now());
    wake_by(next_review_);
  }
  const Session::End& ours = session->terms().ours;
  greet(peer, ours,
        {.is_answer = true,
         .receiver_session = question.sender_session,
         .opener_salt = question.opener_salt,
         .answerer_salt = ours.salt},
        key);
}

void CipherLayer::on_answer(const net::Address& peer, const Greeting& answer, const Key& key) {
  const auto found = openings_.find(peer);
  if (found == openings_.end() || found->second->ours.salt != answer.opener_salt || now() >= found->second->expiry ||
      sessions_.find(found->second->ours.id) != nullptr) {
    ++around().counters.rx_stray;
    return;
  }
  const Opening& opening = *found->second;
  const bool has_packets = !opening.held.empty();
  // From here on the id is taken, and the session outlives the opening, so the salt cannot serve a second one.
  Session& session = sessions_.add_as_current({key, peer, true, opening.ours, end_of(answer), opening.asked}, now());
  if (key != keys_.front()) session.mark_outdated();
  wake_by(next_review_);
  finish_opening(session);
  if (!has_packets) send_control(session, {});
}

std::optional<net::Packet> CipherLayer::on_sealed(Session& session, const net::Packet& packet) {
  if (packet.bytes.size() < Settings::kSealedOverhead ||
      packet.bytes.size() > plain_.size() + Settings::kSealedOverhead) {
    ++around().counters.rx_malformed;
    return std::nullopt;
  }
  const MutableBytes plain = std::span{plain_}.first(packet.bytes.size() - Settings::kSealedOverhead);
  net::Packet opened = packet;
  // Anyone on the path can change the source port, and the core would take it for a name or answer to it.
  opened.source = session.terms().peer;
  const Session::Verdict verdict = session.open(packet.bytes, plain, now());
  if (verdict == Session::Verdict::kReplayed) ++around().counters.rx_replays;
  if (verdict == Session::Verdict::kForged) around().complaints.add(Fault::kBadTag, opened);
  if (verdict != Session::Verdict::kAuthentic) return std::nullopt;

  follow(session);
  opened.bytes = plain;
  return plain.empty() ? std::nullopt : std::optional{opened};
}

/// Anyone can make one of these, so the core never sees it: the most that it gets is a packet sent again.
void CipherLayer::on_trimmed(Session& session, const net::Packet& packet) {
  using wire::Nack;
  using wire::Request;
  Counters& counters = around().counters;
  std::array<std::byte, Request::kSize> start{};
  const bool readable = packet.bytes.size() >= wire::Tss::kSize + start.size() && session.can_send(now()) &&
                        session.peek(packet.bytes, start, now());
  const auto request = *wire::View<Request>::parse(start);
  if (!readable || !is_pdc_request(request[Request::kType])) {
    ++counters.rx_stray;
    return;
  }
  ++counters.trims_received;
  ++counters.nacks_sent;
  const bool last_hop = packet.trim == net::Trim::kLastHop;
  send_control(session, wire::Builder<Nack>{}
                            .set(Nack::kType, PdsType::kNack)
                            .set(Nack::kCode, last_hop ? wire::NackCode::kTrimmedLastHop : wire::NackCode::kTrimmed)
                            .set(Nack::kMarked, packet.congestion_experienced)
                            .set(Nack::kRetransmitted, request[Request::kRetransmitted])
                            .set(Nack::kPsn, request[Request::kPsn])
                            .set(Nack::kSourcePdc,
                                 request[Request::kSyn] ? wire::PdcId::kNone : request[Request::kDestinationPdc])
                            .set(Nack::kDestinationPdc, request[Request::kSourcePdc])
                            .bytes());
}

/// We send where we last heard the peer. That finds one that has restarted, and joins two openings that crossed.
void CipherLayer::follow(Session& heard) {
  const Session* current = sessions_.current(heard.terms().peer, now());
  if ((current != nullptr && heard.is_outdated(now())) || !heard.can_send(now())) return;
  if (current != &heard) sessions_.make_current(heard);
  if (!openings_.empty()) finish_opening(heard);
}

}  // namespace uet::tss
