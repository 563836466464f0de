#!/bin/bash
# Messages of 0 B to 1 MiB arrive intact and in order over four unequal, lossy paths.
source "${0%/*}/common.sh"

uet-stream host2 --messages 1000 --max-size 1MiB --counters | tee report
lab counters | tee paths

expect "both sides ran uet under libfabric $LIBFABRIC_VERSION" \
  "$(grep -cE "^(sender|receiver)\.provider uet on eth0, libfabric $LIBFABRIC_VERSION$" report) == 2"
expect 'the sender repeated packets' "$(counter sender.retransmits) > 0"
expect 'all four paths carried data and lost some' "$(awk '$1 == "host2" && $3 >= 100 && $4 > 0' paths | wc -l) == 4"
expect 'acknowledgements were lost too' "$(lost_on_the_way_to host1) > 0"
