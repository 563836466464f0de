#!/bin/bash
# uet-switch carries TCP and uet over IPv4 and IPv6, delays packets, and takes requests while it runs.
source "${0%/*}/exits.sh"
source "${0%/*}/common.sh"

for provider in tcp uet; do uet-stream host2 --provider "$provider" --messages 200 --max-size 256KiB; done
lab counters
expect 'the paths lost packets' "$(path_total lost) > 0"

# refused_after ADDRESS: the microseconds until that host has refused a TCP connection.
refused_after() {
  local start=${EPOCHREALTIME/[.,]/}
  { : >"/dev/tcp/$1/9"; } 2>refusal && fail "$1 accepted a connection"
  grep -q refused refusal || fail "$(<refusal)"
  echo $((${EPOCHREALTIME/[.,]/} - start))
}
lab delay 100ms
for address in 10.0.2.2 fd00:0:2::2; do
  expect "a round trip to $address takes both delays" "$(LC_ALL=C refused_after "$address") >= 200000"
done

expect_exit 2 "no interface called 'eth9'" uet-switch eth0 eth9
expect_exit 2 'at least two' uet-switch eth0
expect_exit 2 "expected 'cut LINKS" uet-switch --control /run/lab/control --tell 'mend all'
expect_exit 1 'no switch listens' uet-switch --control nobody --tell counters
expect_exit 1 'cannot listen' uet-switch --control /run/lab/control eth0 lo

ip link add spare1 type veth peer name spare2
uet-switch --control control spare1 spare2 >final &
until [[ -S control ]]; do kill -0 $! && sleep 0.05; done
kill $!
wait $!
grep -x 'spare2 path1 0 0 0 0 0 0 0' final || fail 'the switch printed no counters as it ended'
[[ ! -e control ]] || fail 'the switch left its socket behind'
