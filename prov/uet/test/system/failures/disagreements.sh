#!/bin/bash
# Peers whose settings differ work together, or the error names the setting. Each case has a port of its own.
source "${0%/*}/common.sh"

export FI_UET_PEER_TIMEOUT=2s
lab on host3 ip link set eth0 mtu 1500
lab on leaf3 ip link set host mtu 1500

# start_both ADDRESS CLIENT_SETTING SERVER_SETTING
start_both() {
  launch client "host1:${1#*:}" "$2"
  launch server "$1" "$3"
  hear_ok client server
}

# refused ADDRESS CLIENT_SETTING SERVER_SETTING ERROR WORD SERVER_COUNTER
refused() {
  start_both "$@"
  tell server receive 1 "$KiB"
  tell client send 1 "$KiB" "$1"
  expect_answer "the error names the $5" "$4 $(named "$1")*$5*" client outcome 1
  expect "the server counted $6" "$(ask server counter "$6") > 0"
  expect_answer 'and delivered nothing' pending server state 1
  dismiss client server
}

# overcome ADDRESS CLIENT_SETTING SERVER_SETTING COUNTER: the counter shows that the difference mattered to the client.
overcome() {
  start_both "$@"
  tell client expose "$MiB"
  deliver 1 "$MiB" client server "$1"
  deliver 2 "$MiB" server client "host1:${1#*:}"
  tell server read 3 "$MiB" "host1:${1#*:}"
  expect_answer "all works between $2 and $3 at $1" ok server outcome 3
  expect "the client counted $4" "$(ask client counter "$4") > 0"
  dismiss client server
}

readonly plain=FI_UET_CRC=no
key=FI_UET_KEY_FILE=$(new_key) other_key=FI_UET_KEY_FILE=$(new_key)
side_by_side "refused host2:5001 $key $plain ETIMEDOUT key rx_other_protection" \
  "refused host2:5002 $plain $key ETIMEDOUT key rx_other_protection" \
  "refused host2:5003 $key $other_key ETIMEDOUT key rx_other_protection" \
  "refused host2:5004 FI_UET_CRC=yes $plain ETIMEDOUT CRC rx_other_protection" \
  "refused host2:5005 $plain FI_UET_CRC=yes ETIMEDOUT CRC rx_other_protection" \
  "refused host2:5006 FI_UET_JOB_ID=1 FI_UET_JOB_ID=2 EACCES JobID rx_wrong_job" \
  "overcome host2:5007 FI_UET_CONGESTION=nscc FI_UET_CONGESTION=rccc credits_sent" \
  "overcome host3:5008 $plain $plain retransmits"
