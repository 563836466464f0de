#!/bin/bash
# trimming.sh ip|ip6: a 16:1 incast through a switch that trims and leaves the UDP length stale. Every trim, of opening
# packets too, is answered by a NACK, and no timer has to fire.
source "${0%/*}/common.sh"

is_trimmed="$1 dscp { 8, 16 }"
# The SYN flag is bit 13 of the PDS header.
firewall host2 "$is_trimmed counter name trims" \
  "$is_trimmed $is_rud_request @th,$((64 + 13)),1 1 counter name opening_trims"

FI_UET_TRIMMING=yes checked_incast 16 2
trims=$(firewall_counter host2 trims packets)

expect 'opening packets were trimmed' "$(firewall_counter host2 opening_trims packets) > 0"
expect 'the receiver saw every trim' "$(counter receiver.trims_received) == $trims"
expect 'the senders heard of every one' "$(counter sender.lost_by_trim) == $trims"
expect 'no packet waited for a timeout' "$(counter sender.lost_by_timeout) == 0"
