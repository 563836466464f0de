#!/bin/bash
# mpi.sh MPI: point-to-point, collective and one-sided programs pass on two hosts, and what crosses between them is UET.
source "${0%/*}/common.sh"

source "${0%/*}/../../../../contrib/lib/mpis.sh"

# opcode_at OFFSET OPCODES: a firewall match on the SES header that starts OFFSET bytes after the UDP and PDS headers.
opcode_at() { echo "@th,$(((8 + 12 + $1) * 8 + 2)),6 $2"; }

# count_requests OPCODES COUNTER: a request travels alone, or first in a bundle, where an ACK may stand before it.
count_requests() {
  local is_bundle has_ack="@th,$(((8 + 12) * 8 + 111)),1" match
  is_bundle=$(opcode_at 0 0x30)
  for match in "$(opcode_at 0 "$1")" "$is_bundle $has_ack 0 $(opcode_at 20 "$1")" \
    "$is_bundle $has_ack 1 $(opcode_at 52 "$1")"; do
    echo "$is_rud_request $match counter name $2"
  done
}

# run_program NAME: leaves host2's firewall with the counts of that job alone.
run_program() {
  mpicc -O1 -Wall -Wextra -Werror -o "$1" "${0%/*}/mpi/$1.c"
  lab on host2 nft flush ruleset
  firewall host2 'iifname != eth0 accept' 'meta l4proto tcp counter name tcp_traffic' \
    "$(count_requests 5-11 sends)" "$(count_requests 1 writes)" \
    "$(count_requests 2 reads)" "$(count_requests 3-4 atomics)"
  run_four_ranks host1:2,host2:2 env "${settings[@]}" "./$1" | tee output
  expect "$1 passed on every rank" "$(grep -cx 'rank passed' output) == 4"
  expect "TCP brought only the launcher's messages" "$(firewall_counter host2 tcp_traffic bytes) < 200000"
}

use_mpi "$1"
mpirun --version | sed -n 1,2p
mapfile -t settings < <(foreign_program_settings)
# Like ssh, the remote shell must not pass these on, so that Open MPI's ranks have them only if uet-mpirun says so.
forgetful_shell="env -u FI_PROVIDER -u FI_PROVIDER_PATH $UET_RSH"
export OMPI_MCA_plm_rsh_agent=$forgetful_shell PRTE_MCA_plm_ssh_agent=$forgetful_shell
# Both of host1's ranks move 4 MiB at a time.
readonly largest_transfers=$((2 * 4 * 1024 * 1024))

for program in point_to_point collective; do
  run_program "$program"
  expect 'UET sends brought the data' "$(firewall_counter host2 sends bytes) > $largest_transfers"
done

run_program one_sided
expect 'UET writes brought the puts' "$(firewall_counter host2 writes bytes) > $largest_transfers"
expect 'UET reads asked for the gets' "$(firewall_counter host2 reads packets) > 0"
expect 'UET atomics were used' "$(firewall_counter host2 atomics packets) > 0"
