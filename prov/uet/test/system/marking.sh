#!/bin/bash
# A switch marks packets that find a long queue, and the senders hear of it.
source "${0%/*}/common.sh"

checked_incast 8 2
lab counters

expect 'the switch marked packets' "$(path_total marked) > 0"
expect 'the marks reached the senders' "$(counter sender.marks_received) > 0"
