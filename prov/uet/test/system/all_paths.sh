#!/bin/bash
# One ordered stream uses all four paths.
source "${0%/*}/common.sh"

uet-flows --check stream host1 host2 --bytes 32MiB | tee report
lab counters

expect 'every byte arrived' "$(counter streams.bytes) == 32 << 20"
for path in 1 2 3 4; do
  expect "path $path delivered a fair part" "$(delivered_on "$path") > $(path_total delivered) / 12"
done
