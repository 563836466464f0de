# shellcheck shell=bash
# Programs from conda-forge, for the versions that the system lacks.

cache_dir=$(realpath -m "${BASH_SOURCE[0]%/*}/../../.cache")

# install_from_conda NAME PACKAGE: makes .cache/NAME, unless it exists or there is no micromamba.
install_from_conda() {
  if [[ -s $cache_dir/$1/conda-meta/history ]] || ! command -v micromamba >/dev/null; then return; fi
  echo "Installing $2 in $cache_dir/$1"
  micromamba create --quiet --yes --prefix "$cache_dir/$1" --override-channels --channel conda-forge "$2"
}
