# shellcheck shell=bash disable=SC2154  # `run` sources this, and sets $here.
# The tests of uet-doctor and of the dissector. The first mostly wait, so they run side by side.

run_doctor_tests() {
  local fault four_paths=(--paths '1gbit,1gbit,1gbit,1gbit')
  in_lab doctor/host "$here/doctor/host.sh" &
  in_lab doctor/by-hand "$here/doctor/by_hand.sh" &
  on_xdp doctor "$here/doctor/xdp.sh" &
  for fault in healthy firewalled dead narrow routed lossy; do
    in_lab "doctor/$fault" "${four_paths[@]}" "$here/doctor/path.sh" "$fault" &
  done
  in_lab doctor/routed-ipv6 "${four_paths[@]}" --family 6 "$here/doctor/path.sh" routed &
  # Recent kernels let no rule in a user namespace change a packet.
  if is_real_root; then
    in_lab doctor/rewriting --privileged "${four_paths[@]}" "$here/doctor/path.sh" rewriting ip &
    in_lab doctor/rewriting-ipv6 --privileged "${four_paths[@]}" --family 6 "$here/doctor/path.sh" rewriting ip6 &
  elif [[ doctor/rewriting =~ $pattern ]]; then
    announce 'NOT RUN: system/doctor/rewriting (changing ECN and DSCP needs root, outside any user namespace)'
  fi
  wait
}

run_dissector_tests() {
  local one_path=(--paths 10gbit --queue 16mb)
  in_lab wireshark/vectors --hosts 1 "$here/wireshark/vectors.sh" &
  in_lab wireshark/live/plain "${one_path[@]}" "$here/wireshark/live.sh" plain &
  in_lab wireshark/live/crc-ipv6 "${one_path[@]}" --mtu 1500 --family 6 "$here/wireshark/live.sh" crc &
  in_lab wireshark/live/key "${one_path[@]}" --mtu 1500 "$here/wireshark/live.sh" key &
  in_lab wireshark/trimmed --paths 200mbit --queue 32kb --trim "$here/wireshark/trimmed.sh" &
  wait
}

with_quick_libfabric run_doctor_tests
with_quick_libfabric run_dissector_tests
