#!/bin/bash
# uet-stat finds the jobs of every network namespace, says why one is stuck, and is not held up by one that is stopped.
source "${0%/*}/common.sh"

files() { find /dev/shm /run -mindepth 1 -maxdepth 1 -user "$UID" -name '*uet*'; }
wakeups() { cat "/proc/${pid_of[$1]}"/task/*/status | awk '/ctxt_switches/ { sum += $2 } END { print sum }'; }

expect_shown 'nothing runs yet' '.jobs == []'
files_before=$(files)
launch sender host1:5000
launch receiver host2:5000
launch idler host3:5000
hear_ok sender receiver idler
endpoint='.jobs[0].endpoints[0]' sender=(--pid "${pid_of[sender]}") receiver=(--pid "${pid_of[receiver]}")

sleep 0.3
before=$(wakeups idler)
sleep 1.2
expect 'a job that nobody asks stays asleep' "$(wakeups idler) == $before"
stop_puppet idler
expect_shown 'a job that was stopped before anyone asked is listed' \
  ".jobs[0].state == \"stopped\" and ($endpoint | .counters == null and (.address | endswith(\":5000\")))" \
  --pid "${pid_of[idler]}" --timeout 24h
expect_shown 'all three hosts are seen' '[.jobs[].endpoints[].address] | unique | length == 3'
expect_shown 'a list of processes narrows that' '.jobs | length == 2' --pid "${pid_of[sender]},${pid_of[idler]}"

deliver 1 "$MiB" sender receiver host2:5000
expect_shown 'the counters are those of the job' \
  "$endpoint | .counters.rx_placed_bytes == $(ask receiver counter rx_placed_bytes) and .datapath == \"udp\"" \
  "${receiver[@]}"

tell receiver receive 2 8
tell sender send 3 $((32 * MiB)) host2:5000
await_shown 'a send without a receive is named' \
  "$endpoint | .counters.sends_unmatched == 1 and (.note | contains(\"has posted no receive\"))" "${sender[@]}"
expect_shown 'and the receiver has posted another' \
  "$endpoint.counters | .posted_receives == 1 and .unexpected_messages == 1" "${receiver[@]}"

stop_puppet receiver
await_shown 'a stopped peer is silent' "$endpoint.note | contains(\"silent for\")" "${sender[@]}"
expect_shown 'and shows its last figures with their age' \
  ".jobs[0].state == \"stopped\" and ($endpoint | .counters.posted_receives == 1 and .age_ns > 5e8)" \
  "${receiver[@]}" --timeout 24h
tell sender send 4 8 host3:5000
await_shown 'one that never ran has not answered' \
  "$endpoint.peers | any(.note == \"has not answered at all\" and .counters.messages_in_flight == 1)" "${sender[@]}"
uet-stat --paths | tee table
grep -qE "^${pid_of[sender]} +uet-actor .* eth0/udp .*2 peers stalled" table || fail 'the table lacks the stall'

dd if=/dev/zero bs=8k count=8k status=none >/dev/udp/host3/5000
signal CONT receiver idler
await_shown "the kernel's drops are named" "$endpoint.note | contains(\"rx_socket_drops\")" --pid "${pid_of[idler]}"
tell receiver receive 3 $((32 * MiB))
tell sender outcome 3
kill_puppets sender receiver idler
expect_shown 'killed jobs are gone' '.jobs == []'
[[ $(files) == "$files_before" ]] || fail "they have left $(files)"
expect_exit 1 "there is no process ${pid_of[sender]}" uet-stat "${sender[@]}"
expect_exit 1 'has no enabled uet endpoint' uet-stat --pid $$
