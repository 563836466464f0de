#!/bin/bash
# A 16:1 incast through a switch that trims and leaves the UDP length stale. Every trim, of opening packets too, is
# answered by a NACK, and no timer has to fire.
source "${0%/*}/common.sh"

FI_UET_TRIMMING=yes checked_incast 16 2
lab counters
trims=$(path_total trimmed)

expect 'opening packets were trimmed' "$(path_total trimmed_syn) > 0"
expect 'the receiver saw every trim' "$(counter receiver.trims_received) == $trims"
expect 'the senders heard of every one' "$(counter sender.lost_by_trim) == $trims"
expect 'no packet waited for a timeout' "$(counter sender.lost_by_timeout) == 0"
