#!/bin/bash
# A switch marks packets that find a long queue, and the senders hear of it.
source "${0%/*}/common.sh"

firewall host2 'ip ecn ce counter name marks'

checked_incast 8 2
marks=$(firewall_counter host2 marks packets)

expect 'the switch marked packets' "$marks > 0"
expect 'the marks reached the senders' "$(counter sender.marks_received) > 0"
