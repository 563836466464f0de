#!/bin/bash
# Two halves that were started by hand find what their settings disagree on, and the listener keeps to its limits.
source "${0%/*}/common.sh"

# start_listener [SETTING]...
start_listener() {
  : >listener
  lab on host2 env "$@" uet-doctor --listen >listener &
  listener=$!
  until grep -q '^Listening' listener; do
    kill -0 "$listener" || fail "the listener ended: $(<listener)"
    sleep 0.05
  done
}

# expect_refusal VERB REASON: an order of zeros, with no padding, makes the listener drop its caller unanswered.
expect_refusal() {
  local greeting caller
  greeting=$(uet-doctor --version)
  exec {caller}<>/dev/tcp/host2/4793
  {
    printf "%b\0\0\0%s%b" "\\x$(printf %x ${#greeting})" "$greeting" "\\x$1"
    head -c 811 /dev/zero
  } | dd iflag=fullblock bs=4096 status=none >&"$caller"
  expect 'it answered nothing' "$(wc -c <&"$caller") == 0"
  exec {caller}>&-
  grep "^Dropped 10.0.0.1: .*$2" listener
}

lab on host2 nft -f - <<END
table inet test {
  counter received {}
  counter sent {}
  chain input { type filter hook input priority 0; iifname eth0 meta l4proto { tcp, udp } counter name received; }
  chain output { type filter hook output priority 0; oifname eth0 meta l4proto { tcp, udp } counter name sent; }
}
END
start_listener
printf 'GET / HTTP/1.0\r\n\r\n' >/dev/tcp/host2/4793
expect_refusal 0 'more bytes than it brought'
expect_refusal 1 'sent elsewhere'
expect_refusal 2 'before naming their address'
# Its own probes get nowhere, so they cannot pay for the listener's.
tamper host1 output 'oifname eth0 meta l4proto udp counter name hit drop'
read -ra command < <(sed -n 's/^Listening.* run: //p' listener)
examine 1 "${command[@]}"
found_only '^problem +host1->10.0.0.2 ports:'
found '^ok +10.0.0.2->host1 mtu: packets of 9000'
was_hit host1
wait "$listener"
grep '^Dropped 10.0.0.1: garbled' listener
grep '^Served 10.0.0.1' listener
sent=$(firewall_counter host2 sent bytes)
expect 'the listener sent long probes' "$sent > 64 * 9000"
expect 'but less than it received' "$sent < $(firewall_counter host2 received bytes)"

uet-keygen one.key
uet-keygen other.key
start_listener FI_UET_KEY_FILE=other.key FI_UET_JOB_ID=7
examine 1 env FI_UET_KEY_FILE=one.key uet-doctor --connect host2
found_only '^problem .* agreement: host1 uses key 0x.*, but host2 uses key 0x' \
  '^problem .* agreement: FI_UET_JOB_ID is 0 on host1 but 7 on host2'
wait "$listener"

start_listener FI_UET_CRC=yes
examine 1 uet-doctor --connect host2
found_only '^problem .* agreement: FI_UET_CRC is 0 on host1 but 1 on host2'
wait "$listener"

examine 1 uet-doctor --connect host2
found_only '^problem +host2 peer: .* Connection refused'
examine 1 uet-doctor --rsh false host2
found_only '^problem +host2 peer: '
examine 1 uet-doctor host1
found_only '^problem .* addresses: .* cannot join two hosts'
examine 1 uet-doctor --listen --timeout 1s
found 'time is up'
