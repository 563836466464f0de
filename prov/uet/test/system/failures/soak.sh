#!/bin/bash
# soak.sh plain|key SECONDS [SEED]: four processes exchange checked messages, RMA and atomics while the network loses,
# repeats and reorders packets. Nothing is lost, doubled or leaked. It needs a lab like that in ../failure_tests.sh.
source "${0%/*}/common.sh"

readonly protection=$1 seconds=$2 seed=${3-$RANDOM} names=(host{1,2}:{5000,5001})
echo "seed $seed"
if [[ $protection == key ]]; then use_key; fi
# Connections close and reopen all the time, and larger unexpected messages wait at their senders.
export FI_UET_IDLE_TIMEOUT=100ms FI_UET_UNEXPECTED_BYTES=256KiB

# The copy of a packet takes the slow path, so it often comes after packets that were sent later.
for leaf in 1 2; do
  lab on "leaf$leaf" nft -f - <<END
table ip soak {
  chain repeat {
    type filter hook forward priority 0
    iifname host meta l4proto udp numgen random mod 100 < 3 dup to 10.1.2.$((3 - leaf)) device path2
  }
}
END
done

play() { lab on "${names[$1]%:*}" uet-actor soak "$seconds" "$seed" "$1" "${names[@]}" >"rank$1"; }
TIMEFORMAT='%R s, %P%% of a core'
time side_by_side 'play '{0..3}
awk '{ total[$1] += $2 } END { for (name in total) printf "%s %.0f\n", name, total[name] }' rank? | sort >report
grep -v '^early\.' report

for kind in tagged untagged; do
  expect "every $kind message arrived" "$(counter "${kind}_received") == $(counter "${kind}_sent")"
done
for event in {tagged,untagged}_sent writes_read_back {fetching,plain}_atomics retransmits rx_duplicates rx_held sends_deferred; do
  expect "the run had $event" "$(counter "$event") > 0"
done
if [[ $protection == key ]]; then expect 'it ran under the key' "$(counter tss_sessions_opened) > 0"; fi
expect 'the network lost packets' "$(path_total lost) > 0"
for level in peer_failures open_pdcs held_bytes unexpected_messages unexpected_bytes; do
  expect "$level is 0" "$(counter "$level") == 0"
done
expect 'descriptors are flat' "$(counter descriptors) == $(counter early.descriptors)"
if ! is_sanitized; then
  expect 'the heaps grew by under 1 MiB each' "$(counter heap_bytes) - $(counter early.heap_bytes) < ${#names[@]} * $MiB"
fi
