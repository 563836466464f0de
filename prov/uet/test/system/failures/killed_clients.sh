#!/bin/bash
# killed_clients.sh plain|key COUNT [SEED]: clients die at random points of 64 MiB reads and writes, while another
# client's data stays right. The server then lets go of all that it had for them.
source "${0%/*}/common.sh"

readonly protection=$1 count=$2 seed=${3-$RANDOM} size=$((64 * MiB)) checked=$((4 * MiB))
echo "seed $seed"
if [[ $protection == key ]]; then use_key; fi
export FI_UET_PEER_TIMEOUT=2s

launch server host2:5000
launch steady host1:0
hear_ok server steady
tell server expose $((size + checked))
descriptors=$(ask server counter descriptors)

order steady churn "$size" "$checked" host2:5000
uet-actor victims host1:0 host2:5000 "$count" "$size" "$seed"
order steady counter peer_failures
expect 'the steady client checked its data throughout' "$(answer steady) > 1"
expect 'and never lost the server' "$(answer steady) == 0"

tell server drain active_peers
expect 'the server gave up on readers' "$(ask server counter peer_failures) > 0"
if [[ $protection == key ]]; then expect 'it ran under the key' "$(ask server counter tss_sessions_opened) > 0"; fi
expect 'it holds nothing' "$(ask server counter open_pdcs) + $(ask server counter held_bytes) == 0"
expect 'it has no more descriptors' "$(ask server counter descriptors) == $descriptors"
deliver 1 "$MiB" steady server host2:5000
dismiss steady server
