# shellcheck shell=bash disable=SC2154  # `run` sources this, and sets $here.
# These tests mostly wait, so they run side by side.

readonly failures=$here/failures soak_seconds=${UET_SOAK_SECONDS-4} visitors=${UET_VISITORS-320}

# Debian's libfabric takes 0.4 s to start and the recent one 20 ms, which adds up over the processes of these tests.
with_quick_libfabric() (
  if have_recent_libfabric; then export LD_LIBRARY_PATH=$recent_libfabric_prefix/lib; fi
  "$@"
)

run_timed_failures() {
  in_lab failures/killed/icmp --hosts 6 "$failures/killed.sh" icmp &
  in_lab failures/killed/icmp-ipv6 --hosts 6 --family 6 "$failures/killed.sh" icmp &
  in_lab failures/killed/silent --hosts 6 "$failures/killed.sh" silent &
  in_lab failures/killed/key --hosts 6 "$failures/killed.sh" key &
  FI_UET_DATAPATH=xdp on_xdp killed-peer --hosts 6 --mtu 1500 "$failures/killed.sh" icmp &
  in_lab failures/false-icmp "$failures/false_icmp.sh" &
  in_lab failures/restarted/plain --paths 1gbit "$failures/restarted.sh" &
  in_lab failures/restarted/key --paths 1gbit "$failures/restarted.sh" key &
  in_lab failures/obstacles --paths 1gbit "$failures/obstacles.sh" &
  in_lab failures/disagreements --hosts 3 --paths 1gbit "$failures/disagreements.sh" &
  wait
}

# These take more of the processor, which would disturb those above.
run_busy_failures() {
  local protection
  for protection in plain key; do
    in_lab "failures/killed-clients/$protection" "$failures/killed_clients.sh" "$protection" 16 &
    extra_seconds=$soak_seconds in_lab "failures/soak/$protection" --paths 1gbit,20mbit --loss 2 \
      "$failures/soak.sh" "$protection" "$soak_seconds" &
  done
  with_quick_libfabric in_lab failures/misplaced-key "$failures/misplaced_key.sh" &
  with_quick_libfabric in_lab failures/newcomers/plain "$failures/newcomers.sh" &
  with_quick_libfabric in_lab failures/newcomers/key "$failures/newcomers.sh" key &
  extra_seconds=$((visitors / 10)) with_quick_libfabric in_lab scale/visitors "$failures/visitors.sh" "$visitors" &
  with_quick_libfabric in_lab scale/crowd "$failures/crowd.sh" &
  wait
}

# These two sleep for 20 s, beside whichever tests follow.
with_quick_libfabric in_lab failures/stopped/plain --hosts 5 "$failures/stopped.sh" &
with_quick_libfabric in_lab failures/stopped/key --hosts 5 "$failures/stopped.sh" key &
with_quick_libfabric run_timed_failures
(run_busy_failures)
