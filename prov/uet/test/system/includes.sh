#!/bin/bash
# Includes point one way, the protocol reaches nothing that makes a system call, and only one layer knows libfabric.
sources=$(realpath "${0%/*}/../..")
source "${0%/*}/common.sh"
cd "$sources"

# Lowest first. A folder may include itself and those before it.
readonly layers=(src/util src/wire src/net src/cc src/pds src/tss src/ses src/core src/stats src/fabric
  tools/common sim bench tools/doctor tools/stat test fuzz)
readonly protocol=(src/{wire,cc,pds,tss,ses,core})

includes_in() { grep -rn --include='*.[ch]pp' '^#include' "$@"; }

# forbid CLAIM: standard input lists the includes that break it.
forbid() {
  local culprits
  culprits=$(cat)
  [[ ! $culprits ]] || fail "$1: $culprits"
  echo "ok: $1"
}

expect 'every source is in a layer' "$(includes_in "${layers[@]}" | wc -l) == $(includes_in . | wc -l)"
allowed=''
for layer in "${layers[@]}"; do
  allowed+=${allowed:+|}${layer#src/}
  forbid "$layer includes nothing above itself" < <(includes_in "$layer" | grep '"' | grep -vE "\"($allowed)/")
done
forbid 'the protocol includes no system header' < <(includes_in "${protocol[@]}" |
  grep -E '"(net|util)/|<(sys/|linux/|unistd|thread)' |
  grep -vE '"net/(address|packet)\.|"util/(bytes|counters|hash|memory|pool|time)\.|<sys/uio\.h>')
forbid 'only src/fabric includes libfabric' < <(includes_in src | grep '<rdma/' | grep -v ^src/fabric/)
