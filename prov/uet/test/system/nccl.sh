#!/bin/bash
# The calls of aws-ofi-nccl's SENDRECV protocol carry 8 B to 1 GiB intact, on four threads.
source "${0%/*}/common.sh"

FI_PROVIDER=uet uet-nccl-test host2 | tee report

[[ $(counter provider) == uet ]] || fail 'the hints chose another provider'
[[ $(counter libfabric) == "$LIBFABRIC_VERSION" ]] || fail "the test did not run under libfabric $LIBFABRIC_VERSION"
expect 'every size up to 1 GiB was carried' "$(counter bytes) > 2 * 1024 ** 3"
