#!/bin/bash
# visitors.sh COUNT: after that many short-lived clients, half of them killed, a server's memory and descriptors are flat.
source "${0%/*}/common.sh"

readonly rounds=4 each=$(($1 / 4))
export FI_UET_PEER_TIMEOUT=1s FI_UET_UNEXPECTED_BYTES=1MiB

start server host2:5000
tell server expose "$MiB"
descriptors=$(ask server counter descriptors)

for round in $(seq "$rounds"); do
  order server collect "$each" "$KiB"
  uet-actor visitors host1:0 host2:5000 "$each"
  hear_ok server
  expect 'the deferred sends of dead clients fail their receives' "$(ask server sweep) > 0"
  tell server drain active_peers
  heap[round]=$(ask server counter heap_bytes) resident[round]=$(ask server counter resident_kib)
  echo "after $((round * each)) clients: ${heap[round]} B of heap, ${resident[round]} KiB resident"
done

expect 'the server gave up on killed clients' "$(ask server counter peer_failures) > 0"
for level in open_pdcs held_bytes unexpected_messages unexpected_bytes; do
  expect "$level is back at 0" "$(ask server counter "$level") == 0"
done
expect 'it has no more descriptors' "$(ask server counter descriptors) == $descriptors"
if ! is_sanitized; then
  # The names of closed connections are kept for 30 s, in a table whose size follows the rate of clients.
  expect 'its heap is flat' "${heap[rounds]} - ${heap[1]} < 512 * $KiB + 256 * $(($1 < 10000 ? $1 : 10000))"
fi
dismiss server
