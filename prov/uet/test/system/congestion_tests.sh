# shellcheck shell=bash disable=SC2154  # `run` sources this, and sets $here.
# The paths are slow so that even a sanitized sender on a busy machine can congest them.

readonly slow_paths=(--paths '100mbit,100mbit,100mbit,100mbit')
readonly bottleneck=(--paths 200mbit)

under_each_libfabric flows in_lab --hosts 3 "$here/flows.sh"
in_lab congestion/all-paths "${slow_paths[@]}" "$here/all_paths.sh"
in_lab congestion/slow-path --paths 100mbit,100mbit,100mbit,10mbit "$here/slow_path.sh"
for moment in start midway; do
  in_lab "congestion/dead-path/$moment" "${slow_paths[@]}" "$here/dead_path.sh" "$moment"
done
for control in nscc rccc both; do
  in_lab "congestion/incast/$control" "${bottleneck[@]}" "$here/incast.sh" "$control"
done
in_lab congestion/trimming/ipv4 "${bottleneck[@]}" --trim "$here/trimming.sh"
in_lab congestion/trimming/ipv6 "${bottleneck[@]}" --trim --family 6 "$here/trimming.sh"
FI_UET_DATAPATH=xdp on_xdp all-paths "${slow_paths[@]}" "$here/all_paths.sh"
FI_UET_DATAPATH=xdp on_xdp dead-path "${slow_paths[@]}" "$here/dead_path.sh" midway
FI_UET_DATAPATH=xdp on_xdp trimming "${bottleneck[@]}" --trim "$here/trimming.sh"
in_lab congestion/marking "${bottleneck[@]}" --ecn "$here/marking.sh"
in_lab congestion/small-buffers "$here/small_buffers.sh"
