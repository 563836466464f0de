#!/bin/bash
# The capabilities that the manual names are enough, and the lack of each is named when an endpoint is opened.
source "${0%/*}/common.sh"

readonly needed=+net_raw,+net_admin,+bpf,+perfmon,+ipc_lock
export FI_UET_DATAPATH=xdp FI_LOG_LEVEL=warn FI_LOG_PROV=uet
ulimit -l 64

# with_only CAPABILITIES: runs a stream between two processes on this host, of which one gets the queues.
# shellcheck disable=SC2016  # That remote shell ignores the host, and runs the command here.
with_only() { setpriv --bounding-set "-all,$1" uet-stream host1 --rsh 'sh -c "eval \"\$1\""' --messages 50 --counters; }

with_only "$needed" 2>log | tee report
expect 'one process had the queue' "$(counter sender.xdp_queues) + $(counter receiver.xdp_queues) == 1"
grep 'using UDP on eth0, because another process has an XDP program on it' log

for capability in net_raw net_admin bpf ipc_lock; do
  if with_only "$needed,-$capability" 2>log; then fail "it ran without $capability"; fi
  grep -m 1 "FI_UET_DATAPATH=xdp needs .*CAP_${capability^^}" log
done
