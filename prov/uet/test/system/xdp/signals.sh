#!/bin/bash
# What a switch does to the packets of an incast reaches the protocol through AF_XDP: its marks and its trims.
source "${0%/*}/common.sh"

FI_UET_DATAPATH=xdp checked_incast 16 2
lab counters | tee paths
expect_datapath sender xdp
expect_datapath receiver xdp

# by_the_switch COLUMN: a total from the file `paths`.
by_the_switch() {
  awk -v name="$1" 'NR == 1 { for (i = 1; i <= NF; ++i) if ($i == name) column = i }
    $1 == "host2" { sum += $column } END { print sum }' paths
}

expect 'the switch trimmed' "$(by_the_switch trimmed) > 0"
expect 'the receiver saw every trim' "$(counter receiver.trims_received) == $(by_the_switch trimmed)"
expect 'the senders heard of trims' "$(counter sender.lost_by_trim) > 0"
expect 'and of marks' "$(counter sender.marks_received) > 0"
expect 'the kernel got next to nothing' "$(counter receiver.rx_xdp_packets) * 10 > $(counter receiver.rx_packets) * 9"
