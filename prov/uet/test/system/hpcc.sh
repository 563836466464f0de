#!/bin/bash
# hpcc.sh SLOTS DEVICE: four ranks on two cores pass HPC Challenge, and their traffic on DEVICE is ours.
source "${0%/*}/common.sh"

source "${0%/*}/../../../../contrib/lib/hpcc.sh"

mapfile -t hosts < <(grep -oE 'host[0-9]+' <<<"$1")
for host in "${hosts[@]}"; do
  firewall "$host" "iifname $2 $is_rud_request counter name requests" 'meta l4proto tcp counter name tcp_traffic'
done

two_cores=$(awk '/^Cpus_allowed_list/ { split($2, cpu, /[-,]/); print cpu[1] (cpu[2] == "" ? "" : "," cpu[2]) }' /proc/self/status)
taskset --cpu-list --pid "$two_cores" $$

mapfile -t settings < <(foreign_program_settings)
run_hpcc "$1" env "${settings[@]}"
if grep -E 'FAILED|\(failed\)' hpccoutf.txt; then fail 'a part of hpcc failed'; fi

for host in "${hosts[@]}"; do
  uet_bytes=$(firewall_counter "$host" requests bytes)
  expect "UET requests brought $host its messages" "$uet_bytes > 10000000"
  expect "TCP brought $host only the launcher's" "$(firewall_counter "$host" tcp_traffic bytes) < $uet_bytes / 20"
done
