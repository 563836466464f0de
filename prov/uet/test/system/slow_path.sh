#!/bin/bash
# Path 4 has a tenth of the others' rate. It cannot deliver as much whatever we do, so this counts what it is offered.
source "${0%/*}/common.sh"

uet-flows --check stream host1 host2 --bytes 48MiB | tee report
lab counters

expect 'every byte arrived' "$(counter streams.bytes) == 48 << 20"
expect 'the slow path was tried' "$(sent_on 4) > 0"
expect 'it was offered under half as much as a fast one' \
  "2 * $(sent_on 4) < ($(sent_on 1) + $(sent_on 2) + $(sent_on 3)) / 3"
