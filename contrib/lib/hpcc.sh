# shellcheck shell=bash
# A small HPC Challenge job over uet, for use inside the lab.

source "${BASH_SOURCE[0]%/*}/mpis.sh"

hpcc_input=$(realpath "${BASH_SOURCE[0]%/*}/hpccinf.txt")

# run_hpcc SLOTS [MPIRUN_OPTION]...: runs four ranks on SLOTS, such as host1:2,host2:2, and fails unless hpcc
# accepts its own results, which it leaves in hpccoutf.txt in the current directory.
run_hpcc() {
  cp "$hpcc_input" .
  run_four_ranks "$@" hpcc
  grep -x Success=1 hpccoutf.txt
}
