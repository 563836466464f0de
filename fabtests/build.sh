# shellcheck shell=bash
# Builds fabtests from Debian's source of libfabric. It takes the headers from there and the library from conda-forge,
# so libfabric itself is not compiled.

source "${BASH_SOURCE[0]%/*}/../contrib/lib/debian_source.sh"
source "${BASH_SOURCE[0]%/*}/../contrib/lib/runtimes.sh"

readonly fabtests_version=2.1 fabtests_debian_release=trixie
built_fabtests=${recent_libfabric_prefix%/*}/fabtests-$fabtests_version

# compile_fabtests SOURCE_DIRECTORY
compile_fabtests() (
  local libraries=$recent_libfabric_prefix/lib
  # A prefix with only the public headers, since the private ones have the same names as some of fabtests' own.
  mkdir -p "$1"/prefix/{include,lib} && ln -s "$1/include/rdma" "$1/prefix/include" &&
    ln -s "$libraries/libfabric.so.1" "$1/prefix/lib/libfabric.so" && cd "$1/fabtests" && ./autogen.sh &&
    ./configure --prefix="$built_fabtests" --with-libfabric="$1/prefix" --disable-efa --disable-lpp --disable-shared \
      --disable-dependency-tracking CFLAGS='-O1 -g0' LDFLAGS="-L$libraries -Wl,-rpath,$libraries" &&
    make --jobs="$(nproc)" && make install-exec
)

# Leaves the programs in $built_fabtests/bin, unless they are there already.
build_fabtests() {
  local source=$built_fabtests/source log=$built_fabtests/build.log
  [[ ! -e $built_fabtests/complete ]] || return 0
  install_recent_libfabric
  if ! have_recent_libfabric; then
    echo "Building fabtests needs libfabric $recent_libfabric, which needs micromamba" >&2
    return 1
  fi
  echo "Building fabtests $fabtests_version in $built_fabtests"
  rm -rf "$built_fabtests"
  unpack_debian_source "$fabtests_debian_release" libfabric "$source" || return
  if ! compile_fabtests "$source" >"$log" 2>&1; then
    tail -n 30 "$log" >&2
    return 1
  fi
  touch "$built_fabtests/complete"
}
