# shellcheck shell=bash
# A small HPC Challenge job over uet, for use inside the lab.

hpcc_input=$(realpath "${BASH_SOURCE[0]%/*}/hpccinf.txt")

# run_hpcc SLOTS [MPIRUN_OPTION]...: runs four ranks on SLOTS, such as host1:2,host2:2, and fails unless hpcc
# accepts its own results, which it leaves in hpccoutf.txt in the current directory.
run_hpcc() {
  cp "$hpcc_input" .
  # The lab's hosts share their cores, which mpirun cannot know, so it must be told to yield and not to bind.
  FI_PROVIDER=uet mpirun --host "$1" -n 4 --bind-to none --mca mpi_yield_when_idle 1 \
    --mca pml cm --mca mtl ofi -x FI_PROVIDER -x FI_PROVIDER_PATH "${@:2}" hpcc </dev/null
  grep -x Success=1 hpccoutf.txt
}
