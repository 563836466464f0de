#!/bin/bash
# Consecutive requests leave from different ports, with their DSCP, ECN bits and checksums right.
source "${0%/*}/common.sh"

# AF_XDP frames pass no tap on either host.
capture_on leaf1 -i host -f 'udp and greater 8000' -c 500
ping -c 1 host2
FI_UET_DSCP_DATA=26 stream_between xdp xdp
wait "$capture_pid"

captured udp udp.srcport >ports
head -n 20 ports | paste -s
expect 'nearly every packet left from another port than the one before' "$(uniq ports | wc -l) > 450"
expect 'there were many ports' "$(sort -u ports | wc -l) >= 16"
expect 'each had our DSCP and was ECN-capable' \
  "$(captured 'ip.dsfield.dscp == 26 && ip.dsfield.ecn == 2' ip.src | wc -l) == 500"
expect 'each had good checksums' "$(tshark -n -r capture.pcapng -o ip.check_checksum:TRUE -o udp.check_checksum:TRUE \
  -Y 'ip.checksum.status == 1 && udp.checksum.status == 1' | wc -l) == 500"
