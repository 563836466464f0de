#!/bin/bash
# uet-mpirun finds an installed provider, passes arguments on unchanged, and refuses an MPI that cannot use uet.
source "${0%/*}/common.sh"

make --silent --directory="$BUILD_DIR" install DESTDIR="$PWD/root"
prefix=$PWD/root$(sed -n 's/^prefix = //p' "$BUILD_DIR/Makefile")
PATH=$prefix/bin:$PATH

env -u FI_PROVIDER_PATH FI_UET_LINGER=3s uet-mpirun --dry-run ./app | tee planned
grep -F "FI_PROVIDER_PATH=$prefix/lib/libfabric " planned
grep -F -- '-x FI_PROVIDER -x FI_PROVIDER_PATH -x FI_UET_LINGER ./app' planned

[[ $(uet-mpirun -n 1 --mca pml ob1 printf '<%s>' 'a b' '*') == '<a b><*>' ]] || fail 'the arguments changed'

# refuses VERSION_TEXT COMPLAINT
refuses() {
  printf '#!/bin/sh\necho "%s"\n' "$1" >launcher
  chmod +x launcher
  if UET_MPIRUN=./launcher uet-mpirun ./app 2>refusal; then fail "a launcher that says '$1' was run"; fi
  grep "$2" refusal
}
refuses "HYDRA build details: '--with-device=ch4:ucx'" 'without ch4:ofi'
refuses "HYDRA build details: '--with-device=ch3'" 'without ch4:ofi'
refuses 'mpirun (Open MPI) 3.1.6' 'is not from Open MPI 4'
