#!/bin/bash
# A PDC opens with data and no handshake, closes when idle, and opens with data again.
source "${0%/*}/common.sh"

start_capture udp
uet-scenario host2 --scenario idle
stop_capture 1

# opening_with TEXT: a display filter for a RUD request with syn set, whose data follows the PDS and SES headers
# (12 + 44 B) and comes before the opening trailer (24 B).
opening_with() {
  echo "udp.payload[0] >= 10 && udp.payload[0] <= 17 && udp.payload[1] & 04 &&" \
    "udp.payload[56:${#1}] == \"$1\" && udp.length == $((8 + 12 + 44 + ${#1} + 24))"
}

first=$(captured "$(opening_with 'the first message')" frame.number | sed -n 1p)
second=$(captured "$(opening_with 'the second message')" frame.number | sed -n 1p)
expect 'the very first packet is a SYN request with data' "${first:-0} == 1"
expect 'the PDC reopened with a SYN request with data' "${second:-0} > 1"
