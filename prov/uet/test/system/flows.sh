#!/bin/bash
# uet-flows carries and accounts for every kind of flow over each provider, and refuses what it cannot do.
source "${0%/*}/exits.sh"
source "${0%/*}/common.sh"

for provider in uet tcp 'udp;ofi_rxd'; do
  uet-flows --provider "$provider" --check --yield --timeline 1s --at 0 "echo '$provider' >ran" \
    stream host1 host2 --senders 2 --stagger 10ms --size 16KiB --bytes 1000KiB --window 128KiB \
    stream host3 host2 --size 1000 --window 16000 --start 20ms --for 10ms \
    stream host2 host1 --socket reno --messages 20 \
    pingpong host3 host2 --messages 20 | tee report
  grep -q "^provider $provider" report || fail "$provider did not run"
  [[ $(<ran) == "$provider" ]] || fail 'the command did not run'
  expect 'sizes are rounded up to whole messages' \
    "$(counter flow1.bytes) == 63 << 14 && $(counter flow2.bytes) == 63 << 14"
  expect 'the timed stream sent whole messages' "$(counter flow3.bytes) > 0 && $(counter flow3.bytes) % 1000 == 0"
  expect 'the socket carried its messages' "$(counter flow4.bytes) == 20 << 16"
  expect 'every ping was answered' "$(counter flow5.exchanges) == 20"
  expect 'the timeline holds the same bytes' \
    "$(awk '$1 == "timeline" { sum += $6 } END { printf "%.0f", 10 * sum }' report) == (20 << 16) / 100000"
done

expect_exit 2 'needs two endpoints' uet-flows stream host1 host1
expect_exit 2 'expected HOST or HOST/NAME' uet-flows stream host1 'two words'
expect_exit 2 'to 1GiB' uet-flows stream host1 host2 --size 2GiB
expect_exit 2 --at uet-flows --at soon true stream host1 host2
expect_exit 1 'lower --window' uet-flows stream host1 host2 --size 1 --window 1MiB
expect_exit 1 "congestion control 'absent'" uet-flows stream host1 host2 --socket absent
expect_exit 1 'this command failed' uet-flows --at 0 false stream host1 host2
expect_exit 1 'had no effect' uet-flows --provider tcp --receive-buffer 64KiB stream host1 host2
expect_exit 1 'within --timeout' uet-flows --cold --timeout 100ms stream host1 host2 --start 1000s
