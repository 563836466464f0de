#!/bin/bash
# cases.sh NETWORK "SET COMMAND"...: starts the processes of each case as runfabtests.sh would, in a lab whose host1 is
# the server. Unlike that script it sleeps for no fixed time, and ends only what it started.
here=$(dirname "$(realpath "$0")")
source "$here/../prov/uet/test/system/xdp/common.sh"

# Only ends a case that would otherwise hang.
readonly patience=120
readonly no_data_status=61
# Some programs report a failure, or skip a part, and still exit with 0.
readonly bad_output='FAIL|SKIP|UNVERIFIED|[Ff]ailed compare'
# fi_scalable_ep posts one buffer on both its contexts, so the second message may land before it has read the first.
readonly harmless_output='^failed compare expected 0x12345670, read 0x12345671$'

address_of() { getent ahostsv4 "$1" | awk 'NR == 1 { print $1 }'; }
server=$(address_of host1) client=$(address_of host2)
read -r first_ephemeral_port _ </proc/sys/net/ipv4/ip_local_port_range
mapfile -t settings < <(foreign_program_settings)
# Many of the programs start by clearing a gibibyte, which huge pages make several times faster.
settings+=(GLIBC_TUNABLES=glibc.malloc.hugetlb=1)

datapath_of() { if [[ $network == xdp || $network/$1 == mixed/host2 ]]; then echo xdp; else echo udp; fi; }

# start HOST COMMAND...: adds a process to the current case.
start() {
  lab on "$1" timeout --kill-after=5 "$patience" env "${settings[@]}" FI_UET_DATAPATH="$(datapath_of "$1")" \
    stdbuf -oL "${@:2}" >"$log-${#processes[@]}-$1.log" 2>&1 &
  processes+=($!)
}

# Returns once the server has its well-known TCP or UDP port, or has ended.
start_server() {
  start host1 "$@"
  while kill -0 $! 2>/dev/null && [[ -z $(ss -Hlntu "sport < $first_ephemeral_port") ]]; do sleep 0.01; done
}

# Waits for the clients and then the server. After a failure it ends the rest, which would wait for ever.
finish() {
  local index status=0
  for ((index = ${#processes[@]} - 1; index >= 0; --index)); do
    ((status == 0)) || kill "${processes[index]}" 2>/dev/null
    wait "${processes[index]}" || status=$((status ? status : $?))
  done
  return "$status"
}

play_unit() {
  start host1 "${@//@(GOOD|SERVER)_ADDR/$server}" -p uet
  finish
}

play_neg_unit() {
  play_unit "$@"
  (($? == no_data_status))
}

play_pair() {
  start_server "$@" -p uet -s "$server"
  start host2 "$@" -p uet -s "$client" "$server"
  finish
}

# Its three processes spin, so on two cores each of its default 1000 iterations would wait for the scheduler.
play_multinode() {
  local rank=("$@" -n 3 -I 100 -p uet -s "$server")
  start_server "${rank[@]}"
  start host2 "${rank[@]}"
  start host2 "${rank[@]}"
  finish
}

# ubertest's client asks for the server's fabric, which is named after a subnet, but paths put each host in its own.
share_a_subnet() {
  lab on host1 ip address replace "$server/16" dev eth0 noprefixroute
  lab on host2 ip address replace "$client/16" dev eth0 noprefixroute
}

# Its exit status ignores most errors, so every combination in the file must be counted as a success.
play_ubertest() {
  share_a_subnet
  start_server "$1" -x
  start host2 "$1" -u "$here/ubertest/$3" "$server"
  finish && awk -F': ' '$1 == "Test configurations loaded" { total = $2 } $1 == "Success" { passed = $2 }
    END { exit !(total > 0 && passed == total) }' "$log-1-host2.log"
}

play() {
  case $1 in
    functional | short) play_pair "${@:2}" ;;
    *) "play_$1" "${@:2}" ;;
  esac
}

# run_case SET WORD...
run_case() {
  local name="$network/${*:2}" processes=() start=$SECONDS status=0
  local log=$LOG_DIR/${name//[ \/]/_}
  play "$@" || status=$?
  if ((status == 0)) && ! grep -qE "$bad_output" < <(grep -hv "$harmless_output" "$log"-[0-9]-host?.log); then
    echo "PASS: fabtests/$name ($((SECONDS - start)) s)"
  else
    tail -v -n 30 "$log"-[0-9]-host?.log | sed 's/^/    /'
    echo "FAIL: fabtests/$name (status $status after $((SECONDS - start)) s)"
  fi
}

# Otherwise a lab that had stopped losing packets would look like success.
check_loss() {
  lab counters | tee "$LOG_DIR/$network-paths.log" | awk '
    NR > 1 { lost += $4; spared += $4 == 0 }
    END { print (lost && !spared ? "PASS" : "FAIL") ": fabtests/lossy/every path lost packets (" lost " in all)" }'
}

# Otherwise an endpoint that had fallen back to UDP would look like success.
check_datapaths() {
  local host datapath percent verdict
  for host in host1 host2; do
    datapath=$(datapath_of "$host") percent=$(percent_by_xdp "$host") verdict=FAIL
    if [[ ($datapath == xdp && $percent -ge 90) || ($datapath == udp && $percent -le 5) ]]; then verdict=PASS; fi
    echo "$verdict: fabtests/$network/$host sent by $datapath ($percent% of its bytes went around the kernel)"
  done
}

shopt -s extglob
network=$1
if [[ $network == @(xdp|mixed) ]]; then count_kernel_output host1 host2; fi
for line in "${@:2}"; do
  read -ra words <<<"$line"
  run_case "${words[@]}"
done
if [[ $network == lossy ]] && $CHECK_NETWORK; then check_loss; fi
if [[ $network == @(xdp|mixed) ]] && $CHECK_NETWORK; then check_datapaths; fi
