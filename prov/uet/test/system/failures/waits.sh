# shellcheck shell=bash
# A survivor on host1 waits in four ways, each on a peer of its own so that none is noticed thanks to another.
# The peers' hosts differ too, because Linux limits the ICMP errors from one host to another.
# It needs a lab of five hosts or more on a bridge.
source "${BASH_SOURCE[0]%/*}/common.sh"

# A transfer's number is its peer's host's.
readonly -A number_of=([send]=2 [read]=3 [half-received]=4 [deferred]=5)
readonly ways=(send read half-received deferred)
readonly long=$((6 * MiB))

begin_waiting() {
  local way
  # Links this slow keep the transfers going for seconds.
  printf 'qdisc add dev %s root tbf rate 20mbit burst 16kb limit 128kb\n' host1 host2 | lab on switch tc -batch -
  # With this cap, a message of 1 MiB waits at its sender.
  export FI_UET_UNEXPECTED_BYTES=1MiB
  launch survivor host1:5000
  for way in "${ways[@]}"; do launch "$way" "host${number_of[$way]}:5000"; done
  hear_ok survivor "${ways[@]}"
  tell read expose "$long"
  tell send receive 2 "$long"
  tell survivor receive 4 "$long"

  tell survivor send 5 "$MiB" host5:5000
  tell survivor reach sends_deferred 1
  tell survivor send 2 "$long" host2:5000
  tell half-received send 4 "$long" host1:5000
  tell survivor read 3 "$long" host3:5000
  tell send reach rx_placed_bytes $((128 * KiB))
  tell half-received reach tx_bytes $((256 * KiB))
  tell read reach tx_bytes $((256 * KiB))
}

expect_all_pending() {
  local way
  for way in "${ways[@]}"; do expect_answer "$way is pending $1" pending survivor state "${number_of[$way]}"; done
}
