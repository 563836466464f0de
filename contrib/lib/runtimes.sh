# shellcheck shell=bash
# The two libfabrics that one binary of the provider must load in: the system's, and a recent one from conda-forge.

source "${BASH_SOURCE[0]%/*}/conda.sh"

readonly recent_libfabric=2.6
recent_libfabric_prefix=$cache_dir/libfabric-$recent_libfabric

system_libfabric() { pkg-config --modversion libfabric | cut -d. -f1,2; }

have_recent_libfabric() { [[ -e $recent_libfabric_prefix/lib/libfabric.so.1 ]]; }

install_recent_libfabric() { install_from_conda "libfabric-$recent_libfabric" "libfabric1=$recent_libfabric"; }

# under_each_libfabric NAME RUNNER [ARGUMENT]...: calls RUNNER NAME/libfabric-VERSION ARGUMENT... for each, with the
# version in LIBFABRIC_VERSION.
under_each_libfabric() {
  local version
  version=$(system_libfabric)
  LIBFABRIC_VERSION=$version "$2" "$1/libfabric-$version" "${@:3}"
  version=$recent_libfabric
  if have_recent_libfabric; then
    LIBFABRIC_VERSION=$version LD_LIBRARY_PATH=$recent_libfabric_prefix/lib "$2" "$1/libfabric-$version" "${@:3}"
  else
    echo "NOT RUN: $1/libfabric-$version (contrib/check gets that libfabric if micromamba is installed)"
  fi
}
