#!/bin/bash
# ICMP errors that quote real packets do not fail a live peer, then or when it later pauses. With a key they cannot
# fail even a stopped one.
source "${0%/*}/common.sh"

export FI_UET_UNEXPECTED_BYTES=1MiB

# host2 takes each packet for these ports, and also answers a copy of it with "port unreachable".
lab on host2 sysctl -qw net.ipv4.icmp_ratelimit=0
lab on host2 nft -f - <<'END'
table ip mock {
  set ports { type inet_service; }
  chain copy {
    type filter hook prerouting priority 0
    iifname eth0 udp dport @ports dup to 127.0.0.1 device lo
  }
  chain answer {
    type filter hook input priority 0
    iifname lo udp dport @ports reject
  }
}
END
# mock add|delete PORT
mock() { lab on host2 nft "$1" element ip mock ports "{ $2 }"; }

# begin PORT: leaves the client with a deferred send, whose keep-alives draw errors.
begin() {
  launch client host1:0
  launch server "host2:$1"
  hear_ok client server
  deliver 1 "$KiB" client server "host2:$1"
  mock add "$1"
  deliver 2 $((4 * MiB)) client server "host2:$1"
  tell client send 3 "$MiB" "host2:$1"
  tell client reach sends_deferred 1
  errors_before=$(ask client counter icmp_errors)
}

pause_server() {
  signal STOP server
  sleep 1.5
  signal CONT server
}

finish() {
  expect 'errors reached the client while it waited' "$(ask client counter icmp_errors) > $errors_before"
  tell server receive 3 "$MiB"
  expect_answer 'the send completes' ok client outcome 3
  tell server outcome 3
  expect 'the server was never failed' "$(ask client counter peer_failures) == 0"
  dismiss client server
}

live_then_stopped() {
  begin 5001
  sleep 1.5
  mock delete 5001
  # An error that comes just ahead of a peer's last packet is taken to have overtaken it.
  sleep 0.3
  deliver 4 "$KiB" client server host2:5001
  pause_server
  finish
}

stopped_with_key() {
  use_key
  begin 5002
  pause_server
  finish
}

side_by_side live_then_stopped stopped_with_key
