#!/bin/bash
# make install puts the provider in PREFIX/lib/libfabric, where it works, and make uninstall leaves no file behind.
source "${0%/*}/common.sh"

make --silent --directory="$BUILD_DIR" install DESTDIR="$PWD/root"
prefix=$PWD/root$(sed -n 's/^prefix = //p' "$BUILD_DIR/Makefile")
ls "$prefix"/{lib/libfabric/libuet-fi.so,bin/uet-bench,include/rdma/fi_ext_uet.h}

mapfile -t settings < <(foreign_program_settings)
fi_info --version | grep -F "libfabric: $LIBFABRIC_VERSION."
env "${settings[@]}" FI_PROVIDER_PATH="$prefix/lib/libfabric" fi_info --provider uet --ep_type FI_EP_RDM | tee offers
grep -qx 'provider: uet' offers || fail 'fi_info does not list uet'
if grep 'uet;' offers; then fail 'a utility provider was layered over uet'; fi

env "${settings[@]}" FI_PROVIDER_PATH="$prefix/lib/libfabric" "${0%/*}/../install/run" "$prefix" tools settings example

make --silent --directory="$BUILD_DIR" uninstall DESTDIR="$PWD/root"
if find root ! -type d | grep .; then fail 'make uninstall left those'; fi
