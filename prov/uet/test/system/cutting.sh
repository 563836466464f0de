#!/bin/bash
# `lab cut` silences a path in both directions and no other, until `lab heal` or for the time given.
source "${0%/*}/exits.sh"
source "${0%/*}/common.sh"

# Each datagram has a source port of its own.
# shellcheck disable=SC2016
scatter() { lab on "$1" bash -c 'for _ in {1..200}; do echo >"/dev/udp/$0/9"; done' "$2"; }
# Otherwise the hosts would answer with ICMP, at a time of their own.
for host in host1 host2; do firewall "$host" 'udp dport 9 drop'; done

# carried: the paths that delivered something to each host, out of a fresh scatter in both directions.
carried() {
  lab counters >before
  scatter host1 10.0.2.2
  scatter host2 10.0.1.1
  sleep 0.3
  lab counters | awk 'NR == FNR { old[$1, $2] = $3; next } FNR > 1 && $3 > old[$1, $2] { print $1 ":" $2 }' before - | xargs
}
expect_carried() {
  local found
  found=$(carried)
  [[ $found == "$2" ]] || fail "$1, '$found' carried packets"
  echo "ok: $1, '$found' carried packets"
}
readonly everything='host1:path1 host1:path2 host2:path1 host2:path2'

lab cut 2
expect_carried 'with path 2 cut' 'host1:path1 host2:path1'
lab cut all 1000s
expect_carried 'during a timed cut' ''
lab heal all
expect_carried 'after healing' "$everything"
lab cut all 50ms
sleep 0.05
expect_carried 'after a timed cut' "$everything"

expect_exit 2 "no path '3'" lab cut 3
expect_exit 2 'takes a time' lab cut 1 soon
