#!/bin/bash
# killed.sh icmp|silent|key: what waits on a killed peer fails in bounded time and says why, and a live peer is unaffected.
source "${0%/*}/waits.sh"

# For a loaded machine.
readonly slack_ms=500
if [[ $1 == icmp ]]; then
  error=ECONNREFUSED earliest_ms=0 latest_ms=1000
else
  export FI_UET_PEER_TIMEOUT=2s
  # The silence may have begun some keep-alives before the kill.
  error=ETIMEDOUT earliest_ms=1400 latest_ms=2000
fi
cause='nothing listens'
if [[ $1 == silent ]]; then
  cause='no answer'
  firewall host1 'icmp type destination-unreachable counter name requests drop'
elif [[ $1 == key ]]; then
  use_key
fi

start bystander host6:5000 FI_UET_UNEXPECTED_BYTES=1MiB
begin_waiting
tell survivor send 10 $((128 * KiB)) host6:5000
tell bystander reach unexpected_messages 1
expect_all_pending 'before the kill'

tell bystander receive 11 "$KiB"

start_watch
signal KILL "${ways[@]}"
order survivor send 11 "$KiB" host6:5000
order survivor outcome 11
order survivor state "${number_of[deferred]}"
for way in "${ways[@]}"; do
  order survivor outcome "${number_of[$way]}"
  order survivor clock
done

hear_ok survivor survivor
expect_answer 'a message reaches the live peer while the dead ones are awaited' pending survivor
for way in "${ways[@]}"; do
  expect_answer "$way fails" "$error $(named "host${number_of[$way]}:5000")*$cause*" survivor
  delay_ms=$(watch_ms survivor)
  expect 'it took the promised time' "$earliest_ms <= $delay_ms && $delay_ms < $latest_ms + $slack_ms"
done

tell bystander outcome 11
expect_answer 'the send that the live peer deferred still waits' pending survivor state 10
tell bystander receive 10 $((128 * KiB))
tell bystander outcome 10
tell survivor outcome 10
if [[ $1 != silent ]]; then
  expect 'ICMP errors came' "$(ask survivor counter icmp_errors) >= ${#ways[@]}"
else
  expect 'ICMP errors were dropped' "$(firewall_counter host1 requests packets) > 0"
fi
if [[ ${FI_UET_DATAPATH-} == xdp ]]; then expect 'AF_XDP was used' "$(ask survivor counter tx_xdp_packets) > 0"; fi
dismiss survivor bystander
