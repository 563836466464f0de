#!/bin/bash
# path.sh CASE: uet-doctor names a fault of the path, in the right direction, and nothing else. It needs four paths.
source "${0%/*}/common.sh"

healthy() {
  examine 0 uet-doctor host2
  found_only
  local way
  for way in 'host1->host2' 'host2->host1'; do
    found "^ok +$way "{'ports: .* ephemeral','entropy: all 64',ecn:,'dscp: 0, 48','mtu: packets of 9000',loss:}
  done
  found '^ok +host2 provider:' '^ok +host1<->host2 agreement:'
  local path
  for path in 1 2 3 4; do expect "probes took path $path" "$(delivered_on "$path") > 0"; done
}

firewalled() {
  tamper host2 input 'iifname eth0 udp dport != 50000-50015 counter name hit drop'
  examine 1 uet-doctor host2
  found_only '^problem +host1->host2 ports: UDP reaches none of the 32 ephemeral'
  examine 1 env FI_UET_PORT_RANGE=50010-50019 uet-doctor host2
  found_only '^problem +host1->host2 ports: .* 4 of the 10 ports tried in 50010-50019: 50016-50019$'
  examine 0 env FI_UET_PORT_RANGE=50000-50015 uet-doctor host2
  found_only
  was_hit host2
  tamper host2 output 'meta l4proto udp oifname eth0 counter name hit drop'
  examine 1 uet-doctor host2
  found_only '^problem +host2->host1 ports: UDP reaches none .*; host2 refuses to send: Operation not permitted'
  was_hit host2
}

dead() {
  lab cut 2
  examine 1 uet-doctor host2
  found_only '^problem +host'{'1->host2','2->host1'}' entropy: ([1-9]|[1-3][0-9]) of 64 source ports'
  expect 'the path was tried, and is dead' "$(sent_on 2) > 0 && $(delivered_on 2) == 0"
  lab heal 2
  tamper leaf2 forward 'oifname host udp sport & 3 == 0 counter name hit drop'
  examine 1 uet-doctor host2
  found_only '^problem +host1->host2 entropy:'
  local port ports
  IFS=', ' read -ra ports < <(sed -n '/^problem/ { s/.*: //; s/, and .*//; p; }' findings)
  expect 'it lists ports' "${#ports[@]} > 0"
  for port in "${ports[@]}"; do expect 'that is one of those dropped' "$port % 4 == 0"; done
  was_hit leaf2
}

narrow() {
  # One path drops long packets in silence, as a switch with a small MTU does.
  tamper leaf2 prerouting 'iifname path3 meta l4proto udp meta length > 4321 counter name hit drop'
  examine 1 uet-doctor host2
  found_only '^problem +host1->host2 mtu: packets of 9000 bytes vanish from .* no ICMP error; 4321 get through'
  was_hit leaf2
}

routed() {
  lab on leaf2 ip link set host mtu 1500
  lab on host2 ip link set eth0 mtu 1500
  tamper leaf2 output 'icmp type destination-unreachable counter name hit drop' \
    'icmpv6 type packet-too-big counter name hit drop'
  examine 1 uet-doctor host2
  found_only '^problem +host1->host2 mtu: .* vanish from 64 of 64 .*; 1500 get through'
  was_hit leaf2
  examine 0 uet-doctor host2
  found_only '^warning +host1->host2 mtu: a router takes only 1500 bytes of 9000'
}

# rewriting IP_VERSION_AS_NFT_NAMES_IT
rewriting() {
  local clear='ip ecn set not-ect' unmark='ip ecn set ect0'
  # nftables 1.0.6 takes `ip6 ecn set`, but leaves the bits as they were.
  [[ $1 == ip ]] || clear='@nh,0,16 set @nh,0,16 & 0xffcf' unmark='@nh,0,16 set @nh,0,16 & 0xffef'
  tamper leaf2 forward "iifname path1 $1 ecn != not-ect counter name hit $clear" \
    "iifname host $1 dscp != 0 $1 dscp set cs1"
  examine 1 uet-doctor host2
  found_only '^problem +host1->host2 ecn: the ECN bits are cleared from ([1-9]|[1-3][0-9]) of 64' \
    '^warning +host2->host1 dscp: 48 becomes 8 from 64 of 64'
  was_hit leaf2
  tamper leaf2 forward "iifname host $1 ecn ce counter name hit $unmark" "oifname host $1 dscp 26 $1 dscp set 0"
  examine 1 env FI_UET_DSCP_DATA=26 uet-doctor host2
  found_only '^problem +host2->host1 ecn: marks are erased' '^problem +host1->host2 dscp: 26 becomes 0'
  was_hit leaf2
}

lossy() {
  # Each seventh packet, so that no probe is lost every time.
  tamper leaf2 forward 'oifname host meta l4proto udp numgen inc mod 7 == 0 counter name hit drop'
  examine 0 uet-doctor host2
  found_only '^warning +host1->host2 loss: [0-9]+ of [0-9]+ small probes'
  was_hit leaf2
}

"$@"
