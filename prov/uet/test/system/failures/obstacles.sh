#!/bin/bash
# Whatever keeps packets from a peer is overcome, or named in the error. Each case has a port of its own.
source "${0%/*}/common.sh"

export FI_UET_PEER_TIMEOUT=2s
# The cases share their hosts, and must not use up each other's ICMP errors.
lab on host2 sysctl -qw net.ipv4.icmp_ratelimit=0
firewall host2 'udp dport 5001 counter name sends drop' \
  'udp dport 5002 reject with icmp type admin-prohibited' \
  'udp dport { 5003, 5004 } meta length > 1500 counter name writes drop'
firewall host1 'udp dport 5006 meta length > 1500 counter name reads drop'
printf '%s\n' '10.0.77.1 behind-router' '10.77.0.1 unrouted' >>/etc/hosts

# is_named ADDRESS CAUSE [SIZE [send|read [ERROR]]]
is_named() {
  start_watch
  order client "${4-send}" 9 "${3-$KiB}" "$1"
  order client outcome 9
  order client clock
  hear_ok client
  expect_answer "the error for $1 names the cause" "${5-ETIMEDOUT} $(named "$1")*$2*" client
  expect 'it came within the timeout, with slack for a loaded machine' "$(watch_ms client) < 3000"
}

# no_server ADDRESS CAUSE
no_server() {
  start client host1:0
  is_named "$1" "${*:2}"
  dismiss client
}

start_both() {
  launch client host1:0
  launch server "host2:$1"
  hear_ok client server
}

# blocked_port PORT CAUSE
blocked_port() {
  start_both "$1"
  is_named "host2:$1" "${*:2}"
  expect 'the server heard nothing' "$(ask server counter rx_packets) == 0"
  dismiss client server
}

# large_packets_dropped PORT first|later: the large message is the client's first, or follows a small one.
large_packets_dropped() {
  start_both "$1"
  if [[ $2 == later ]]; then deliver 1 100 client server "host2:$1"; fi
  tell server receive 9 "$MiB"
  is_named "host2:$1" MTU "$MiB"
  deliver 2 100 client server "host2:$1"
  dismiss client server
}

# large_replies_dropped PORT: the request to read arrives and the data does not, so it is the server that gives up.
large_replies_dropped() {
  launch client "host1:$1"
  launch server "host2:$1"
  hear_ok client server
  tell server expose "$MiB"
  is_named "host2:$1" 'large packets' "$MiB" read ECONNRESET
  tell client read 1 100 "host2:$1"
  tell client outcome 1
  dismiss client server
}

side_by_side 'blocked_port 5001 no answer' 'blocked_port 5002 unreachable' \
  'large_packets_dropped 5003 first' 'large_packets_dropped 5004 later' 'large_replies_dropped 5006' \
  'no_server host2:5005 nothing listens' 'no_server behind-router:5000 unreachable' 'no_server unrouted:5000 unreachable'
expect 'the firewall dropped packets to the blocked port' "$(firewall_counter host2 sends packets) > 0"
expect 'and large ones' "$(firewall_counter host2 writes packets) > 0"
expect 'and large replies' "$(firewall_counter host1 reads packets) > 0"
