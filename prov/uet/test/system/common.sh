# shellcheck shell=bash
# What the system tests share. Each runs on host1 of a lab, with BUILD_DIR and FI_PROVIDER_PATH set.
set -euo pipefail

PATH=$BUILD_DIR:$PATH
cd "$TMPDIR"

fail() {
  echo "failed: $*" >&2
  exit 1
}

# expect CLAIM CONDITION: the condition is arithmetic.
expect() {
  (($2)) || fail "$1 ($2)"
  echo "ok: $1 ($2)"
}

# counter NAME: a value from the file `report`, which holds what a program printed for --counters.
counter() { awk -v name="$1" '$1 == name { print $2 }' report; }

# lost_on_the_way_to HOST: a total from the file `paths`, which holds what `lab counters` printed.
lost_on_the_way_to() { awk -v host="$1" '$1 == host { lost += $4 } END { print lost }' paths; }

# firewall HOST RULE...: applies nftables rules to what the host receives. They may use the counters named here.
firewall() {
  lab on "$1" nft -f - <<END
table inet test {
  counter requests {}
  counter tcp_traffic {}
  counter sends {}
  counter writes {}
  counter reads {}
  counter atomics {}
  chain input {
    type filter hook input priority 0
    $(printf '%s\n' "${@:2}")
  }
}
END
}

# firewall_counter HOST NAME packets|bytes
firewall_counter() { lab on "$1" nft list counter inet test "$2" | sed -nE "s/.*$3 ([0-9]+).*/\1/p"; }

# A firewall match for RUD requests: the five bits after the UDP header hold type 2.
# shellcheck disable=SC2034
readonly is_rud_request='meta l4proto udp @th,64,5 2'

# capture_on HOST DUMPCAP_OPTION...: the kernel's buffer and dumpcap's own queue each hold all that a test sends, so that
# nothing is lost while dumpcap waits for a core.
capture_on() {
  : >capture.log
  lab on "$1" dumpcap -q -B 64 -C $((64 << 20)) -N 1000000 "${@:2}" -w capture.pcapng 2>capture.log &
  capture_pid=$!
  await_capture grep -q '^File:' capture.log
}

# start_capture FILTER [DUMPCAP_OPTION]...: records the start of each packet on eth0.
start_capture() { capture_on host1 -i eth0 -s 160 -f "$@"; }

# await_capture COMMAND...
await_capture() {
  until "$@"; do
    kill -0 "$capture_pid" || fail "dumpcap: $(<capture.log)"
    sleep 0.05
  done
}

# A port on host2 for packets that are not the provider's.
readonly other_port=5999

has_last_packets() { (($(grep -aoF the-last-packet capture.pcapng | wc -l) == $1)); }

# stop_capture INTERFACE_COUNT: once a marker, and so all before it, has been written.
stop_capture() {
  printf the-last-packet >"/dev/udp/host2/$other_port"
  await_capture has_last_packets "$1"
  kill "$capture_pid"
  wait "$capture_pid"
  cat capture.log
  expect 'the capture is complete' "$(grep -cE "dropped on interface '.*': [0-9]+/0 " capture.log) == $1"
}

# captured DISPLAY_FILTER FIELD: that field of each matching packet.
captured() { tshark -n -r capture.pcapng -Y "$1" -T fields -e "$2"; }

# Prints the settings, as arguments for env, with which a program that we did not build can load a sanitized provider.
# The C++ library must come early too, or ASan cannot intercept exceptions. Those programs' leaks are not ours.
foreign_program_settings() {
  local libraries
  libraries=$(ldd "$BUILD_DIR/uet-scenario" | awk '$1 ~ /^lib(asan|ubsan|stdc\+\+)\./ { printf "%s:", $3 }')
  [[ $libraries != *libasan* ]] || printf '%s\n' "LD_PRELOAD=$libraries" ASAN_OPTIONS=detect_leaks=0
}

# sent_on PATH_NUMBER: the packets that host1 has put on that path, whatever became of them.
sent_on() { lab on leaf1 cat /proc/net/dev | awk -v device="path$1:" '$1 == device { print $11 }'; }

# checked_incast SENDERS MEBIBYTES_EACH [FLOWS_OPTION]...: from endpoints on host1 that start together and have never
# met the receiver on host2. Leaves the file `report`.
checked_incast() {
  uet-flows --check --cold --counters "${@:3}" stream host1 host2 --senders "$1" --bytes "$2MiB" --window 2MiB |
    tee report
  expect 'every byte arrived' "$(counter streams.bytes) == $1 * $2 << 20"
  expect 'no peer failed' "$(counter sender.peer_failures) + $(counter receiver.peer_failures) == 0"
}

# delivered_on PATH_NUMBER: the packets that the path has brought to host2.
delivered_on() { lab counters | awk -v path="path$1" '$1 == "host2" && $2 == path { print $3 }'; }

# path_total COLUMN: the sum of that column of `lab counters` over the paths to host2.
path_total() {
  lab counters | awk -v name="$1" '
    NR == 1 { for (field = 1; field <= NF; field++) if ($field == name) column = field }
    $1 == "host2" && column { total += $column }
    END { print total }'
}
