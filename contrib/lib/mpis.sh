# shellcheck shell=bash
# The MPIs that the provider is tested with, and how to start their jobs in the lab.

source "${BASH_SOURCE[0]%/*}/conda.sh"

uet_mpirun=$(realpath "${BASH_SOURCE[0]%/*}/../uet-mpirun")
mpi_launcher=("$uet_mpirun")

# Debian has no Open MPI 5 before release 13, and its MPICH cannot use libfabric.
install_conda_mpis() { install_from_conda openmpi-5 openmpi=5 && install_from_conda mpich-5 mpich=5; }

# have_mpi system|openmpi-5|mpich-5
have_mpi() { [[ $1 == system || -x $cache_dir/$1/bin/mpirun ]]; }

# use_mpi system|openmpi-5|mpich-5: puts its mpicc and mpirun on PATH.
use_mpi() {
  [[ $1 != system ]] || return 0
  # conda-forge's mpicc would look for conda-forge's compiler.
  export PATH=$cache_dir/$1/bin:$PATH OMPI_CC=cc MPICH_CC=cc LD_RUN_PATH=$cache_dir/$1/lib
}

# The lab's hosts share their cores, which no MPI can know, so ranks must be told to give way while they wait.
yield_when_idle() {
  export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_threads_pthreads_yield_strategy=nanosleep
  export MPIR_CVAR_CH4_PROGRESS_THROTTLE=1 MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=8
  export MPIR_CVAR_ENABLE_HEAVY_YIELD=1
}

# run_four_ranks SLOTS [MPIRUN_OPTION]... PROGRAM: SLOTS is such as host1:2,host2:2.
run_four_ranks() (
  yield_when_idle
  "${mpi_launcher[@]}" --host "$1" -n 4 --bind-to none "${@:2}" </dev/null
)
