#!/bin/bash
# 2,000 endpoints send their first message to one at the same moment, with 1024 descriptors for each process.
# Once they are idle they cost the server nothing, whether their connections are still open or have closed.
source "${0%/*}/common.sh"

ulimit -n 1024
export FI_UET_IDLE_TIMEOUT=30s
readonly processes=(crowd{0..7}) each=250 endpoints=2000 size=$KiB

storm() {
  local index
  for index in "${!processes[@]}"; do launch "crowd$index" host1:0; done
  hear_ok "${processes[@]}"
  for index in "${!processes[@]}"; do order "crowd$index" recruit "$each"; done
  hear_ok "${processes[@]}"

  order server collect "$endpoints" "$size"
  order server clock
  start_watch
  for index in "${!processes[@]}"; do order "crowd$index" storm $((index * each)) "$size" host2:5000; done
  hear_ok server "${processes[@]}"
  echo "ok: all $endpoints messages arrived once, in $(watch_ms server) ms"
  expect 'the server has no more descriptors' "$(ask server counter descriptors) == $descriptors"
}

# expect_rest STATE
expect_rest() {
  local packets sleeps
  # This also answers the repeats that were still in the socket.
  echo "an empty poll takes $(ask server time-poll) ns with $1"
  packets=$(ask server counter tx_packets) sleeps=$(ask server counter sleeps)
  # Longer than the time between keep-alives.
  sleep 0.6
  expect "with $1 the server hardly wakes" "$(ask server counter sleeps) - $sleeps < 20"
  expect 'and sends nothing' "$(ask server counter tx_packets) == $packets"
}

start server host2:5000
descriptors=$(ask server counter descriptors)
echo "an empty poll takes $(ask server time-poll) ns with no peer"

storm
expect_rest "$endpoints idle connections"
expect 'they were all open' "$(ask server counter active_peers) == $endpoints"

dismiss "${processes[@]}"
tell server drain active_peers
expect 'no connection is left' "$(ask server counter open_pdcs) == 0"
expect_rest "$endpoints past peers"
dismiss server
