#include "core/engine.hpp"

#include "util/memory.hpp"

namespace uet::core {
namespace {

std::uint64_t size_of(const ses::SendRequest& request) noexcept { return net::size_of(request.buffers); }
std::uint64_t size_of(const ses::AccessRequest& request) noexcept { return request.length; }

}  // namespace

Engine::Engine(const Config& config, std::uint16_t listening_port, Random random, net::PacketSink& network,
               ses::CompletionSink& sink, std::shared_ptr<ses::ReceiveQueue> shared_receives)
    : warnings_only_{sink},
      guard_{
          config.security,   listening_port,
          network,           now_,
          context_.counters, [&sink](const net::Address& peer, std::string_view problem) { sink.warn(peer, problem); }},
      context_{config, listening_port, std::move(random), guard_.sink(), sink, std::move(shared_receives), *this} {
  context_.services.job = config.job;
}

template <class Request>
bool Engine::post(const Request& request, Time now) {
  Peer& peer = peers_.open(request.to, now);
  OutFlow& flow = peer.open_out_flow(now);
  ses::Outbox& outbox = flow.outbox(size_of(request), now);
  if (outbox.backlog() >= context_.config.send_queue_size) return false;
  // A receiver goes past its limit to reach a payload that it waits for. This bounds how far.
  if (std::is_same_v<Request, ses::SendRequest> && outbox.deferred() / 2 >= context_.config.unexpected_messages) {
    return false;
  }
  outbox.post(request);
  peer.prompt_replies.on_send(now);
  peer.return_visits.on_send(now);
  if (flow.wants_flush(request.more, rhythm_, now)) peers_.advance(peer, now);
  return true;
}

bool Engine::send(const ses::SendRequest& request, Time now) {
  now_ = now;
  if (context_.config.delivery != Delivery::kDatagram) return post(request, now);
  send_datagram(context_, request);
  return true;
}

bool Engine::send(const ses::AccessRequest& request, Time now) {
  now_ = now;
  if (!RudiFlow::carries(request) || !offers_rudi(context_.config)) return post(request, now);
  Peer& peer = peers_.open(request.to, now);
  if (!peer.open_rudi_flow(now).post(request)) return false;
  if (!request.more) peers_.advance(peer, now);
  return true;
}

void Engine::let_go(const ses::CookieFilter& matches) noexcept {
  peers_.for_each([&](Peer& peer) {
    if (OutFlow* flow = peer.out_flow()) flow->outbox().let_go(matches);
    if (RudiFlow* flow = peer.rudi_flow()) flow->let_go(matches);
    peers_.wake(peer);
  });
}

void Engine::request_payloads(Time now) {
  now_ = now;
  OutFlow* flow = restarted_->out_flow();
  if (flow != nullptr && flow->wants_flush(false, rhythm_, now)) peers_.advance(*restarted_, now);
}

void Engine::on_packet(const net::Packet& packet, Time now) noexcept {
  now_ = now;
  const auto dispatch = [&](const net::Packet& passed) { dispatcher_.dispatch(passed, now); };
  if (!with_memory([&] { guard_.receive(packet, dispatch); })) ++context_.counters.out_of_memory;
}

void Engine::advance(Time now) noexcept {
  now_ = now;
  context_.turn_cut_short = false;
  if (!with_memory([&] { guard_.advance(); })) ++context_.counters.out_of_memory;
  peers_.advance(now);
  if (draining()) leave_if_drained(now);
}

void Engine::begin_close(Time now) noexcept {
  context_.services.sink = &warnings_only_;
  context_.last_delivery = now;
  now_ = now;
  context_.intake.close();
  if (holds_datagrams()) guard_.hold_until(now + pds::kFarewellTime);
  advance(now);
}

ses::Outbox& Engine::outbox(const net::Address& peer) {
  Peer* known = peers_.find(peer);
  restarted_ = known != nullptr ? known : &peers_.add(peer, context_.introductions.trusts(peer), now_);
  peers_.wake(*restarted_);
  return restarted_->open_out_flow(now_).outbox(ses::kMaxMessageSize, now_);
}

ses::Outbox* Engine::find_outbox(const net::Address& peer) noexcept {
  Peer* known = peers_.find(peer);
  return known != nullptr && known->out_flow() != nullptr ? &known->out_flow()->outbox() : nullptr;
}

void Engine::on_out_of_memory(const net::Address& peer) noexcept {
  Peer* known = peers_.find(peer);
  if (known == nullptr) {
    ++context_.counters.out_of_memory;
    return;
  }
  known->fail_for_memory_soon();
  peers_.wake(*known);
  restarted_ = known;
}

std::optional<cc::Snapshot> Engine::congestion_towards(const net::Address& peer) noexcept {
  Peer* known = peers_.find(peer);
  return known != nullptr && known->out_flow() != nullptr ? std::optional{known->out_flow()->snapshot()} : std::nullopt;
}

void Engine::leave_if_drained(Time now) {
  bool waiting = false;
  peers_.for_each([&](Peer& peer) { waiting = waiting || peer.has_obligations(); });
  if (waiting && now < linger_deadline()) return;

  context_.leaving = true;
  peers_.for_each([&](Peer& peer) {
    if (peer.has_obligations()) warnings_only_.warn(peer.address(), "did not take all our sends before we closed");
    peer.leave(now);
    peers_.wake(peer);
  });
}

}  // namespace uet::core
