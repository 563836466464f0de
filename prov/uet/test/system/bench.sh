#!/bin/bash
# uet-bench runs every kind of cell with intact data, tells what a contender cannot do from what fails, and refuses bad
# usage. remake-figures puts its results into a page.
source "${0%/*}/exits.sh"
source "${0%/*}/common.sh"

bench() { uet-bench host2 --rounds "${rounds-1}" --seconds 0.001 --window 8 --benchmark_out=json "$@"; }
turns() { jq "[.benchmarks[] | select($1)] | length" json; }
measured='.figure > 0 and .iterations > 0 and .cpu_ns_per_operation > 0'

bench --check -p uet -m latency,rate -s 8-2KiB -o tagged,msg,write,read,atomic,fetch -v plain,both-ways,blocking/peers:3
expect 'every operation was measured' "$(turns "$measured") == 36"
expect 'latencies have percentiles' "$(turns '.p50_us > 0 and .p50_us <= .p99_us and .p99_us <= .p999_us') == 18"

bench --check -p uet:udp:FI_UET_CRC=yes -m latency,rate -s 0,20001 \
  -v unexpected,msg/unexpected/both-ways,blocking/thread-safe/ipv6,posted:50/waiting:50,both-ways/peers:3 \
  -c first/8,first/8/write,bandwidth/300KiB/read
expect 'every variant was measured' "$(turns "$measured") == 23"

bench -p uet -m rate -s 8-1KiB,2KiB -o tagged,msg,write,atomic -v plain,both-ways
expect 'the loops without checks ran too' "$(turns "$measured") == 16"

bench --check -p bare-udp,bare-udp:connected,bare-udp:framed -m latency,rate -s 8,1-9000,70001 -v plain,both-ways/blocking/ipv6
expect 'bare sockets were measured' "$(turns "$measured") == 36"
bench --check -p bare-udp,bare-udp:framed -c first/8,first/1MiB,bandwidth/1000003
expect 'so were their large streams, and first contacts of one packet' "$(turns "$measured") == 3"

rounds=2 bench --check -p uet,tcp,bare-udp -s 8 -o tagged,fetch --benchmark_filter='rate/8/' | tee table
[[ $(jq -r '[.benchmarks[:6][].label] | join(" ")' json) == 'uet tcp bare-udp uet tcp bare-udp' ]] ||
  fail 'the contenders did not take turns'
expect 'sockets have no atomics' "$(turns '.label == "bare-udp" and .figure == null and .error_occurred') == 2"
grep -E 'bare-udp +cannot: ' table
grep -E '^ +tcp +[0-9.]+ +M/s +[0-9]+% +[0-9.]+ +[0-9.]+ ' table

mkdir manual
cp json udp-9000.json
cp json udp-1500.json
printf '%s\n' before '[//]: # (begin goals-1500)' stale '[//]: # (end)' after >manual/uet-performance.7.md
"${0%/*}/../../../../contrib/remake-figures" --redraw --results . --manual manual "$BUILD_DIR"
cat manual/uet-performance.7.md
[[ $(grep -xE 'before|stale|after' manual/uet-performance.7.md | xargs) == 'before after' ]] || fail 'the page is wrong'
shown=$(awk -F '|' '$2 == " Rate, 8 B (million/s) " { print $3 }' manual/uet-performance.7.md)
jq -e "[.benchmarks[] | select(.name | startswith(\"rate/8/uet/\")).figure] | add / 2 / $shown | . > 0.99 and . < 1.01" \
  json || fail 'the table lacks the median'
grep -F '>Rate, 8 B<' manual/plots/headline.svg

# Bare sockets repair nothing: after a loss, a stream's bytes land in the wrong place and a ping-pong stops.
firewall host2 'udp length > 5000 numgen inc mod 1000 0 drop' 'udp length 208 drop'
expect_exit 1 'is wrong at byte' bench --check -p bare-udp -c rate/4000/window:256,latency/8
expect 'the next cell ran' "$(turns "$measured") == 1"
expect_exit 1 'nothing completed' bench -p bare-udp -c latency/200 --timeout 0.1

expect_exit 1 "cannot use provider 'absent'" uet-bench host2 --providers uet,absent
expect_exit 2 "unknown word 'sideways'" uet-bench host2 --cells rate/8/sideways
expect_exit 2 "not '2gib'" uet-bench host2 --sizes 2GiB
for tool in uet-bench uet-flows uet-stream; do
  "$tool" --version | grep "^$tool "
  expect_exit 2 --help "$tool" --nonsense
done
