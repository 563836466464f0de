#pragma once

#include <array>
#include <cstdint>

namespace uet {

/// What one endpoint has done. fi_uet(7) explains each entry.
struct Counters {
  std::uint64_t tx_packets = 0;
  std::uint64_t tx_bytes = 0;
  std::uint64_t tx_bursts = 0;
  std::uint64_t tx_bundles = 0;
  std::uint64_t tx_errors = 0;
  std::uint64_t tx_gso_refusals = 0;
  std::uint64_t rx_packets = 0;
  std::uint64_t rx_bytes = 0;
  std::uint64_t rx_duplicates = 0;
  std::uint64_t rx_malformed = 0;
  std::uint64_t rx_stray = 0;
  std::uint64_t rx_held = 0;
  std::uint64_t rx_placed_bytes = 0;
  std::uint64_t rx_staged_bytes = 0;
  std::uint64_t tx_xdp_packets = 0;
  std::uint64_t rx_xdp_packets = 0;
  std::uint64_t rx_xdp_dropped = 0;
  std::uint64_t rx_bad_checksums = 0;
  std::uint64_t rx_wrong_job = 0;
  std::uint64_t rx_other_protection = 0;
  std::uint64_t rx_bad_crcs = 0;
  std::uint64_t rx_unauthentic = 0;
  std::uint64_t rx_replays = 0;
  std::uint64_t tss_greetings_sent = 0;
  std::uint64_t tss_sessions_opened = 0;
  std::uint64_t tss_rekeys = 0;
  std::uint64_t tss_errors = 0;
  std::uint64_t acks_sent = 0;
  std::uint64_t acks_bundled = 0;
  std::uint64_t nacks_sent = 0;
  std::uint64_t nacks_received = 0;
  std::uint64_t probes_sent = 0;
  std::uint64_t retransmits = 0;
  std::uint64_t lost_by_entropy = 0;
  std::uint64_t lost_by_probe = 0;
  std::uint64_t lost_by_timeout = 0;
  std::uint64_t trims_received = 0;
  std::uint64_t lost_by_trim = 0;
  std::uint64_t marks_received = 0;
  std::uint64_t penalties_received = 0;
  std::uint64_t credits_sent = 0;
  std::uint64_t credit_waits = 0;
  std::uint64_t credit_requests = 0;
  std::uint64_t sends_deferred = 0;
  std::uint64_t sends_by_rendezvous = 0;
  std::uint64_t remote_accesses = 0;
  std::uint64_t idempotent_packets = 0;
  std::uint64_t rewinds = 0;
  std::uint64_t pdcs_opened = 0;
  std::uint64_t peer_failures = 0;
  std::uint64_t keep_alives_sent = 0;
  std::uint64_t icmp_errors = 0;
  std::uint64_t challenges_sent = 0;
  std::uint64_t tx_withheld = 0;
  std::uint64_t out_of_memory = 0;
  // These are levels: they fall again.
  std::uint64_t xdp_queues = 0;
  std::uint64_t xdp_zero_copy_queues = 0;
  std::uint64_t tss_sessions = 0;
  std::uint64_t open_pdcs = 0;
  std::uint64_t active_peers = 0;
  std::uint64_t held_bytes = 0;
  std::uint64_t unexpected_messages = 0;
  std::uint64_t unexpected_bytes = 0;
};

struct NamedCounter {
  const char* name;
  std::uint64_t Counters::*value;
};

#define UET_COUNTER(name) \
  NamedCounter { #name, &Counters::name }
inline constexpr std::array kNamedCounters{
    UET_COUNTER(tx_packets),
    UET_COUNTER(tx_bytes),
    UET_COUNTER(tx_bursts),
    UET_COUNTER(tx_bundles),
    UET_COUNTER(tx_errors),
    UET_COUNTER(tx_gso_refusals),
    UET_COUNTER(rx_packets),
    UET_COUNTER(rx_bytes),
    UET_COUNTER(rx_duplicates),
    UET_COUNTER(rx_malformed),
    UET_COUNTER(rx_stray),
    UET_COUNTER(rx_held),
    UET_COUNTER(rx_placed_bytes),
    UET_COUNTER(rx_staged_bytes),
    UET_COUNTER(tx_xdp_packets),
    UET_COUNTER(rx_xdp_packets),
    UET_COUNTER(rx_xdp_dropped),
    UET_COUNTER(rx_bad_checksums),
    UET_COUNTER(rx_wrong_job),
    UET_COUNTER(rx_other_protection),
    UET_COUNTER(rx_bad_crcs),
    UET_COUNTER(rx_unauthentic),
    UET_COUNTER(rx_replays),
    UET_COUNTER(tss_greetings_sent),
    UET_COUNTER(tss_sessions_opened),
    UET_COUNTER(tss_rekeys),
    UET_COUNTER(tss_errors),
    UET_COUNTER(acks_sent),
    UET_COUNTER(acks_bundled),
    UET_COUNTER(nacks_sent),
    UET_COUNTER(nacks_received),
    UET_COUNTER(probes_sent),
    UET_COUNTER(retransmits),
    UET_COUNTER(lost_by_entropy),
    UET_COUNTER(lost_by_probe),
    UET_COUNTER(lost_by_timeout),
    UET_COUNTER(trims_received),
    UET_COUNTER(lost_by_trim),
    UET_COUNTER(marks_received),
    UET_COUNTER(penalties_received),
    UET_COUNTER(credits_sent),
    UET_COUNTER(credit_waits),
    UET_COUNTER(credit_requests),
    UET_COUNTER(sends_deferred),
    UET_COUNTER(sends_by_rendezvous),
    UET_COUNTER(remote_accesses),
    UET_COUNTER(idempotent_packets),
    UET_COUNTER(rewinds),
    UET_COUNTER(pdcs_opened),
    UET_COUNTER(peer_failures),
    UET_COUNTER(keep_alives_sent),
    UET_COUNTER(icmp_errors),
    UET_COUNTER(challenges_sent),
    UET_COUNTER(tx_withheld),
    UET_COUNTER(out_of_memory),
    UET_COUNTER(xdp_queues),
    UET_COUNTER(xdp_zero_copy_queues),
    UET_COUNTER(tss_sessions),
    UET_COUNTER(open_pdcs),
    UET_COUNTER(active_peers),
    UET_COUNTER(held_bytes),
    UET_COUNTER(unexpected_messages),
    UET_COUNTER(unexpected_bytes),
};
#undef UET_COUNTER
static_assert(kNamedCounters.size() * sizeof(std::uint64_t) == sizeof(Counters), "every counter needs a name");

}  // namespace uet
