#!/bin/bash
# mpi.sh MPI SLOTS XDP_HOST...: four ranks pass the MPI programs, asking for xdp on those hosts and udp on the rest.
source "${0%/*}/common.sh"

source "${0%/*}/../../../../../contrib/lib/mpis.sh"

use_mpi "$1"
slots=$2 xdp_hosts=" ${*:3} "
mapfile -t hosts < <(tr , '\n' <<<"$slots" | cut -d: -f1)
mapfile -t settings < <(foreign_program_settings)
datapath_of() { if [[ $xdp_hosts == *" $1 "* ]]; then echo xdp; else echo udp; fi; }
for host in "${hosts[@]}"; do datapath_of "$host" >"datapath-$host"; done
count_kernel_output "${hosts[@]}"

for program in point_to_point collective one_sided; do
  mpicc -O1 -o "$program" "${0%/*}/../mpi/$program.c"
  # shellcheck disable=SC2016  # Each rank's shell expands it.
  FI_LOG_LEVEL=warn FI_LOG_PROV=uet run_four_ranks "$slots" \
    sh -c 'exec env FI_UET_DATAPATH="$(cat "datapath-$(hostname)")" "$@"' rank "${settings[@]}" "./$program" 2>log |
    tee output
  expect "$program passed on every rank" "$(grep -cx 'rank passed' output) == 4"
done

# Only one rank on a host gets its queues.
ranks_per_host=$((4 / ${#hosts[@]}))
if ((ranks_per_host > 1)); then grep -m 1 'using UDP on eth0, because another process' log; fi
for host in "${hosts[@]}"; do
  if [[ $(datapath_of "$host") == xdp ]]; then
    expect "$host sent by AF_XDP" "$(percent_by_xdp "$host") > (ranks_per_host == 1 ? 90 : 20)"
  else
    expect "$host sent by UDP" "$(percent_by_xdp "$host") < 5 && $(redirected_at "$host") == 0"
  fi
  if has_xdp_program "$host"; then fail "a program is left on $host"; fi
done
