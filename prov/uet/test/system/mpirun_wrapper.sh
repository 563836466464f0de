#!/bin/bash
# uet-mpirun finds an installed provider, passes arguments on unchanged, and refuses an MPI that cannot use uet.
# A wrong setting stops a job that uses uet, and no other. A job that a firewall stops is told why.
source "${0%/*}/exits.sh"
source "${0%/*}/common.sh"
source "${0%/*}/../../../../contrib/lib/mpis.sh"

make --silent --directory="$BUILD_DIR" install DESTDIR="$PWD/root"
prefix=$PWD/root$(sed -n 's/^prefix = //p' "$BUILD_DIR/Makefile")
PATH=$prefix/bin:$PATH

env -u FI_PROVIDER_PATH LD_LIBRARY_PATH=/nowhere FI_UET_LINGER=3s uet-mpirun --dry-run ./app | tee planned
grep -F "FI_PROVIDER_PATH=$prefix/lib/libfabric " planned
grep -F -- '-x FI_PROVIDER -x FI_PROVIDER_PATH -x FI_UET_LINGER -x LD_LIBRARY_PATH ./app' planned

[[ $(uet-mpirun -n 1 --mca pml ob1 printf '<%s>' 'a b' '*') == '<a b><*>' ]] || fail 'the arguments changed'

# refuses VERSION_TEXT COMPLAINT
refuses() {
  printf '#!/bin/sh\necho "%s"\n' "$1" >launcher
  chmod +x launcher
  UET_MPIRUN=./launcher expect_exit 1 "$2" uet-mpirun ./app
}
refuses "HYDRA build details: '--with-device=ch4:ucx'" 'without ch4:ofi'
refuses "HYDRA build details: '--with-device=ch3'" 'without ch4:ofi'
refuses 'mpirun (Open MPI) 3.1.6' 'is not from Open MPI 4'

mpicc -o app "${0%/*}/mpi/collective.c"
mapfile -t settings < <(foreign_program_settings)
export FI_UET_LINGER=soon
if run_four_ranks host1:2,host2:2 env "${settings[@]}" ./app 2>complaints; then fail 'a wrong setting was taken'; fi
told=$(grep -cE '^uet on host[12]: FI_UET_LINGER="soon" is not allowed: it takes a time' complaints)
# mpirun may kill the other ranks before they get that far.
expect 'no rank said it twice' "$told >= 1 && $told <= 4"
run_four_ranks host1:2,host2:2 --mca mtl_ofi_provider_include 'tcp;ofi_rxm' \
  --mca btl self,vader env "${settings[@]}" FI_PROVIDER=tcp ./app 2>&1 | tee output
expect 'a job on tcp passed' "$(grep -cx 'rank passed' output) == 4"
if grep FI_UET output; then fail 'a job on tcp was told of a setting of uet'; fi

unset FI_UET_LINGER
firewall host2 'meta l4proto udp counter name requests drop'
if FI_UET_PEER_TIMEOUT=1s run_four_ranks host1:2,host2:2 env "${settings[@]}" ./app 2>complaints; then
  fail 'a job passed the firewall'
fi
expect 'the firewall dropped packets' "$(firewall_counter host2 requests packets) > 0"
grep -E '^uet on host[12]: .*FI_UET_PEER_TIMEOUT' complaints
