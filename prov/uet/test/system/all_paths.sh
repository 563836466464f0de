#!/bin/bash
# One ordered stream uses all four paths.
source "${0%/*}/common.sh"

uet-flows --check stream host1 host2 --bytes 32MiB | tee report
lab counters | tee paths

expect 'every byte arrived' "$(counter streams.bytes) == 32 << 20"
total=$(awk '$1 == "host2" { total += $3 } END { print total }' paths)
for path in 1 2 3 4; do
  expect "path $path delivered a fair part" "$(delivered_on "$path") > $total / 12"
done
