#!/bin/bash
# Eight senders and a receiver whose sockets have the 208 KiB of a default kernel: the receiver asks them to slow down.
source "${0%/*}/common.sh"

checked_incast 8 8 --receive-buffer 208KiB

expect 'the senders were told to slow down' "$(counter sender.penalties_received) > 0"
