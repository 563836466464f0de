// Every statistic, named once. fi_uet(7) explains each. A count only rises; a level falls again.
#pragma once

#include <array>
#include <cstdint>

// clang-format off
/// Kept both for an endpoint and for each of its peers.
#define UET_COMMON_COUNTERS(COUNT, LEVEL) \
  COUNT(tx_packets) COUNT(tx_bytes) COUNT(rx_packets) COUNT(rx_bytes) \
  COUNT(rx_duplicates) COUNT(rx_malformed) COUNT(rx_stray) \
  COUNT(nacks_received) COUNT(probes_sent) COUNT(retransmits) COUNT(rewinds) \
  COUNT(lost_by_entropy) COUNT(lost_by_probe) COUNT(lost_by_timeout) COUNT(lost_by_trim) \
  COUNT(trims_received) COUNT(marks_received) COUNT(penalties_received) COUNT(credit_waits) \
  COUNT(rx_refused) COUNT(tx_refused) \
  LEVEL(messages_in_flight) LEVEL(sends_unmatched) LEVEL(replies_awaited) LEVEL(messages_arriving) \
  LEVEL(unsent_bytes) LEVEL(in_flight_bytes) LEVEL(stalled_ns)

#define UET_ENDPOINT_COUNTERS(COUNT, LEVEL) \
  COUNT(tx_bursts) COUNT(tx_bundles) COUNT(tx_errors) COUNT(tx_gso_refusals) \
  COUNT(rx_held) COUNT(rx_placed_bytes) COUNT(rx_staged_bytes) \
  COUNT(tx_xdp_packets) COUNT(rx_xdp_packets) COUNT(rx_xdp_dropped) COUNT(rx_bad_checksums) \
  COUNT(rx_wrong_job) COUNT(rx_other_protection) COUNT(rx_bad_crcs) COUNT(rx_unauthentic) COUNT(rx_replays) \
  COUNT(tss_greetings_sent) COUNT(tss_sessions_opened) COUNT(tss_rekeys) COUNT(tss_errors) \
  COUNT(acks_sent) COUNT(acks_bundled) COUNT(nacks_sent) COUNT(credits_sent) COUNT(credit_requests) \
  COUNT(sends_deferred) COUNT(sends_by_rendezvous) COUNT(remote_accesses) COUNT(idempotent_packets) \
  COUNT(pdcs_opened) COUNT(peer_failures) COUNT(keep_alives_sent) COUNT(icmp_errors) \
  COUNT(challenges_sent) COUNT(tx_withheld) COUNT(out_of_memory) COUNT(rx_socket_drops) \
  LEVEL(xdp_queues) LEVEL(xdp_zero_copy_queues) LEVEL(tss_sessions) LEVEL(open_pdcs) LEVEL(active_peers) \
  LEVEL(held_bytes) LEVEL(unexpected_messages) LEVEL(unexpected_bytes) LEVEL(posted_receives) LEVEL(receiver_full)

#define UET_PEER_COUNTERS(COUNT, LEVEL) \
  LEVEL(window_bytes) LEVEL(credit_bytes) LEVEL(rtt_ns) LEVEL(base_rtt_ns) LEVEL(silent_ns)

#define UET_PATH_COUNTERS(COUNT, LEVEL) \
  COUNT(tx_packets) COUNT(tx_bytes) COUNT(lost) COUNT(lost_by_timeout) COUNT(lost_by_trim) COUNT(marks_received) \
  LEVEL(rtt_ns) LEVEL(failing)
// clang-format on

namespace uet {

#define UET_FIELD(name) std::uint64_t name = 0;
struct CommonCounters {
  UET_COMMON_COUNTERS(UET_FIELD, UET_FIELD)
};
/// Of one endpoint.
struct Counters : CommonCounters {
  UET_ENDPOINT_COUNTERS(UET_FIELD, UET_FIELD)
};
struct PeerCounters : CommonCounters {
  UET_PEER_COUNTERS(UET_FIELD, UET_FIELD)
};
/// Of one entropy value towards one peer.
struct PathCounters {
  UET_PATH_COUNTERS(UET_FIELD, UET_FIELD)
};
#undef UET_FIELD

template <class Set>
struct Named {
  const char* name;
  std::uint64_t Set::* value;
  bool is_level;
};
using NamedCounter = Named<Counters>;

#define UET_COUNT(name) Named<Set>{#name, &Set::name, false},
#define UET_LEVEL(name) Named<Set>{#name, &Set::name, true},
inline constexpr auto kNamedCounters = [] {
  using Set = Counters;
  return std::array{UET_COMMON_COUNTERS(UET_COUNT, UET_LEVEL) UET_ENDPOINT_COUNTERS(UET_COUNT, UET_LEVEL)};
}();
inline constexpr auto kNamedPeerCounters = [] {
  using Set = PeerCounters;
  return std::array{UET_COMMON_COUNTERS(UET_COUNT, UET_LEVEL) UET_PEER_COUNTERS(UET_COUNT, UET_LEVEL)};
}();
inline constexpr auto kNamedPathCounters = [] {
  using Set = PathCounters;
  return std::array{UET_PATH_COUNTERS(UET_COUNT, UET_LEVEL)};
}();
#undef UET_COUNT
#undef UET_LEVEL

}  // namespace uet
