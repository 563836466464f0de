#!/bin/bash
# With the privileges that AF_XDP needs uet-doctor finds no fault, and it names one that is missing.
source "${0%/*}/common.sh"

export FI_UET_DATAPATH=xdp
ulimit -l 8192
examine 0 uet-doctor
found '^ok .* xdp: built and permitted$'
examine 1 setpriv --bounding-set -ipc_lock uet-doctor
found_only '^problem .* xdp: .* CAP_IPC_LOCK, or room for 24 MiB'
