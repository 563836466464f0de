// Reads the levels from the live state, so that nothing has to keep them up to date.
#include "core/inspection.hpp"

#include "core/engine.hpp"

namespace uet::core {
namespace {

std::uint64_t as_level(Duration time) noexcept { return std::max(time, 0ns).count(); }

void add_levels(const CommonCounters& peer, CommonCounters& endpoint) noexcept {
  for (const auto level :
       {&CommonCounters::messages_in_flight, &CommonCounters::sends_unmatched, &CommonCounters::replies_awaited,
        &CommonCounters::messages_arriving, &CommonCounters::unsent_bytes, &CommonCounters::in_flight_bytes}) {
    endpoint.*level += peer.*level;
  }
  endpoint.stalled_ns = std::max(endpoint.stalled_ns, peer.stalled_ns);
}

struct Candidate {
  /// Any busy peer has stalled for a moment, which must not outweigh losses.
  auto trouble() const noexcept { return std::pair{stalled / 100ms, retransmits}; }

  const Peer* peer;
  Duration stalled;
  std::uint64_t retransmits;
};

}  // namespace

void OutFlow::inspect(PeerCounters& counters, Time now) const noexcept {
  const cc::Snapshot way = snapshot();
  counters.window_bytes = way.window;
  counters.in_flight_bytes += way.in_flight;
  counters.credit_bytes = std::max<std::int64_t>(way.credit, 0);
  counters.rtt_ns = congestion_.rtt.measured() ? as_level(way.rtt) : 0;
  counters.base_rtt_ns = as_level(way.base_rtt);
  counters.unsent_bytes += outbox_.packer().unsent_bytes();
  counters.messages_in_flight += outbox_.packer().message_count() + outbox_.fenced();
  counters.sends_unmatched += outbox_.deferred();
  counters.replies_awaited += outbox_.awaiting();

  Time since = waits() && quiet() ? last_finished_ : kNever;
  for (const std::optional<Pdc>& each : pdcs_) {
    if (each && !each->initiator.empty()) since = std::min(since, each->initiator.oldest_queued());
  }
  if (since < now) counters.stalled_ns = std::max(counters.stalled_ns, as_level(now - since));
}

void RudiFlow::inspect(PeerCounters& counters, Time now) const noexcept {
  counters.messages_in_flight += unsent_.size() + sent_.size();
  for (const Packet& packet : in_flight_) counters.in_flight_bytes += packet.length;
  if (counters.rtt_ns == 0 && rtt_.measured()) counters.rtt_ns = as_level(rtt_.slow(0));
  if (waiting_since() < now) counters.stalled_ns = std::max(counters.stalled_ns, as_level(now - waiting_since()));
}

void InFlow::inspect(PeerCounters& counters, Time now) const noexcept {
  counters.messages_arriving += assembler_.half_messages();
  if (waits()) counters.stalled_ns = std::max(counters.stalled_ns, as_level(now - last_heard_));
}

PeerCounters Peer::counters(Time now) const noexcept {
  PeerCounters counters{tally_.peer()};
  counters.silent_ns = as_level(vigil_.silence(now));
  if (out_) out_->inspect(counters, now);
  if (rudi_) rudi_->inspect(counters, now);
  for (const InFlow& flow : in_) flow.inspect(counters, now);
  return counters;
}

PeerReport Peer::report(bool with_paths, Time now) const {
  PeerReport report{address_, counters(now)};
  for (std::size_t index = 0; index < tally_.paths().size(); ++index) {
    PathReport path{static_cast<net::Entropy>(index), tally_.paths()[index]};
    report.counters.tx_packets += path.counters.tx_packets;
    report.counters.tx_bytes += path.counters.tx_bytes;
    if (!with_paths || path.counters.tx_packets == 0) continue;
    path.counters.failing = out_ && out_->paths().is_failing(path.entropy) ? 1 : 0;
    report.paths.push_back(path);
  }
  return report;
}

Inspection Engine::inspect(InspectionLimits limits, Time now) {
  Inspection inspection{context_.counters};
  inspection.counters.posted_receives = context_.intake.posted_receives();
  inspection.counters.receiver_full = context_.intake.full() ? 1 : 0;

  std::vector<Candidate> candidates;
  peers_.for_each([&](const Peer& peer) {
    const PeerCounters counters = peer.counters(now);
    add_levels(counters, inspection.counters);
    if (limits.peers > 0) candidates.push_back({&peer, Duration{counters.stalled_ns}, counters.retransmits});
  });
  std::ranges::sort(candidates, std::ranges::greater{}, &Candidate::trouble);
  candidates.resize(std::min(candidates.size(), limits.peers));
  inspection.peers.reserve(candidates.size());
  for (const Candidate& each : candidates) {
    inspection.peers.push_back(each.peer->report(inspection.peers.size() < limits.peers_with_paths, now));
  }
  return inspection;
}

}  // namespace uet::core
