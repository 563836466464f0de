#!/bin/bash
# The requests of one stream leave from many source ports, for one destination port.
source "${0%/*}/common.sh"

start_capture 'src host host1 and udp[8] & 0xf8 == 0x10' -c 500
uet-stream host2
wait "$capture_pid"

expect 'the stream used at least 16 source ports' "$(captured udp udp.srcport | sort -u | wc -l) >= 16"
expect 'it had one destination port' "$(captured udp udp.dstport | sort -u | wc -l) == 1"
