#!/bin/bash
# The lab has distinct hosts and loss on every path in both directions, and leaves nothing behind when killed.
source "${0%/*}/common.sh"

names=$(mpirun --host host1,host2,host3 hostname | sort | xargs)
[[ $names == 'host1 host2 host3' ]] || fail "mpirun reached $names"

# Each datagram has a socket, and so a source port, of its own.
# shellcheck disable=SC2016
scatter() { lab on "$1" bash -c 'for _ in {1..1000}; do echo >"/dev/udp/$0/9"; done' "$2"; }
for address in 10.0.2.2 fd00:0:2::2; do scatter host1 "$address"; done
for address in 10.0.1.1 fd00:0:1::1; do scatter host2 "$address"; done

while read -r host path delivered lost; do
  expect "$path to $host took its share" "$delivered > 300"
  expect "$path to $host lost a few packets" "$lost > 0 && $lost < $delivered / 5"
done < <(lab counters | grep '^host[12] ' | tee paths)
expect 'four paths were counted in two directions' "$(wc -l <paths) == 8"

# This lab's PID namespace hides every process but ours and those of the inner lab.
await_sleepers() { until (($(pgrep --count --exact --full 'sleep infinity') == $1)); do sleep 0.05; done; }
for signal in TERM KILL; do
  lab sh -c 'lab on host2 setsid sleep infinity & sleep infinity' &
  await_sleepers 2
  kill -s "$signal" $!
  await_sleepers 0
  echo "ok: SIG$signal leaves no process behind"
done
