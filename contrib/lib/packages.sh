# shellcheck shell=bash
# What contrib/demo and contrib/check need on Debian or Ubuntu.

# shellcheck disable=SC2034  # Each script takes the lists that it needs.
readonly demo_packages=(
  autoconf automake g++ libtool make pkg-config go-md2man
  libboost-dev libfabric-dev libnl-3-dev libnl-route-3-dev robin-map-dev
  clang-22 libbpf-dev libxdp-dev
  libisal-dev libssl-dev
  libbenchmark-dev libcli11-dev nlohmann-json3-dev
  hostname iproute2 mount nftables procps util-linux
  hpcc openmpi-bin
)
# shellcheck disable=SC2034
readonly test_packages=(
  "${demo_packages[@]}"
  ethtool iputils-ping jq libfabric-bin libgmock-dev libgtest-dev libopenmpi-dev tshark xz-utils
)
# shellcheck disable=SC2034
readonly packaging_packages=(build-essential debhelper git)

install_missing() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here; going on as if the equivalents of these were installed: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "${missing[@]}"
}
