# shellcheck shell=bash
# What the tests of uet-stat share. Their jobs are puppets.
source "${BASH_SOURCE[0]%/*}/../exits.sh"
source "${BASH_SOURCE[0]%/*}/../failures/common.sh"

export FI_UET_IDLE_TIMEOUT=30s FI_UET_LINGER=0

# shows FILTER [OPTION]...: whether jq finds that true of what uet-stat prints, which is left in the file `seen`.
shows() { uet-stat --json --paths "${@:2}" >seen && jq -e "$1" seen >/dev/null; }

# expect_shown CLAIM FILTER [OPTION]...
expect_shown() {
  shows "${@:2}" || fail "$1: $(<seen)"
  echo "ok: $1"
}

# await_shown CLAIM FILTER [OPTION]...
await_shown() {
  local end=$((SECONDS + 60))
  until shows "${@:2}" || ((SECONDS > end)); do sleep 0.1; done
  jq -e "$2" seen >/dev/null || fail "$1: $(<seen)"
  echo "ok: $1"
}

# stop_puppet PUPPET: returns when it has stopped.
stop_puppet() {
  signal STOP "$1"
  while ps -Lo state= -p "${pid_of[$1]}" | grep -qv T; do sleep 0.01; done
}

# board_of PUPPET
board_of() { find "/proc/${pid_of[$1]}/fd" -lname '/memfd:uet-stat*'; }

# start_stream: from host1 to host2, until `end_stream`.
start_stream() {
  uet-flows --check --at 0 'timeout 120 sh -c "until [ -e enough ]; do sleep 0.05; done"' \
    stream host1 host2 --window 2MiB >report &
  stream=$!
}

end_stream() {
  touch enough
  wait "$stream"
}

# A jq filter for what the stream's sender knows of its peer.
# shellcheck disable=SC2034
readonly stream_peer='([.jobs[].endpoints[].peers[]] | max_by(.counters.tx_bytes) // {counters: {}, paths: []})'
