#!/bin/bash
# The hosts' MTU is 9000 and that of the paths between them 1500, which only a router's ICMP error reveals.
source "${0%/*}/common.sh"

for leaf in leaf1 leaf2; do
  for path in path1 path2; do lab on "$leaf" ip link set "$path" mtu 1500; done
done
uet-stream host2 --messages 1000 --max-size 1MiB --counters | tee report

expect 'the first packets were too long' "$(counter sender.retransmits) > 0"
expect 'most packets were cut for the path' "$(counter sender.tx_bytes) / $(counter sender.tx_packets) < 2000"
