#!/bin/bash
# restarted.sh [key]: a peer that restarts on its port is reached at its old handle. Its new life gets no part of
# what the old one was taking, and what the old one had on its way is not delivered.
source "${0%/*}/common.sh"

if (($#)); then use_key; fi
# Only the restart can end the old connections: they never idle out, and no ICMP error comes.
export FI_UET_IDLE_TIMEOUT=30s FI_UET_UNEXPECTED_BYTES=1MiB
firewall host1 'icmp type destination-unreachable drop'

# leaf2 keeps the packets for host1 while it asks for a neighbour that does not exist, until it is told the answer.
readonly absent=10.1.1.99 present=10.1.1.1
lab on leaf2 sysctl -qw net.ipv4.neigh.path1.mcast_solicit=100
route_via() { lab on leaf2 ip route replace 10.0.1.0/24 via "$1"; }
release_packets() {
  lab on leaf2 ip neighbour replace "$absent" dev path1 lladdr "$(lab on leaf1 ip -brief link show path1 | awk '{ print $3 }')"
}

launch survivor host1:5000
launch old host2:5000
hear_ok survivor old
deliver 1 "$KiB" survivor old host2:5000
deliver 2 "$KiB" old survivor host1:5000
tell survivor send 3 "$MiB" host2:5000
tell survivor reach sends_deferred 1
tell old send 4 "$MiB" host1:5000
tell old reach sends_deferred 1
firewall host2 'meta length > 2000 quota over 200 kbytes drop'
tell old receive 6 "$MiB"
tell survivor send 6 "$MiB" host2:5000
tell old reach rx_placed_bytes $((128 * KiB))
route_via "$absent"
tell old send 5 "$KiB" host1:5000
kill_puppets old
route_via "$present"
lab on host2 nft flush ruleset

start new host2:5000
for tag in 3 6; do
  expect_answer 'a send that the old life had begun to take fails' "ECONNRESET $(named host2:5000)*restarted*" survivor outcome "$tag"
done
deliver 7 "$MiB" survivor new host2:5000
deliver 8 "$MiB" new survivor host1:5000
expect 'the new life got nothing else' "$(ask new counter unexpected_messages) == 0"

tell survivor receive 4 "$MiB"
tell survivor receive 5 "$KiB"
lab on leaf1 nft -f - <<'END'
table inet test {
  counter requests {}
  chain late {
    type filter hook forward priority 0
    iifname path1 meta length > 1024 counter name requests
  }
}
END
release_packets
expect "the old life's last message came late" "$(firewall_counter leaf1 requests packets) > 0"
deliver 9 "$KiB" new survivor host1:5000
expect_answer 'it is not delivered' pending survivor state 5
expect_answer "nor is the old life's deferred message" '@(pending|ECONNRESET *)' survivor state 4

kill_puppets new
start third host2:5000
deliver 10 "$MiB" survivor third host2:5000
echo 'ok: with nothing under way, a restart fails nothing'
dismiss survivor third
