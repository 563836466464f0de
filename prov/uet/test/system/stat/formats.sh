#!/bin/bash
# Each form of output is well made, whatever a job is called and whatever it has written.
source "${0%/*}/common.sh"

root=$(realpath "${0%/*}/../../../../..")
readonly name=$'a") \\\e[2J\n\xc3\xa9\xff' shown=$'a") \\?[2J?\xc3\xa9?'
ln -s "$BUILD_DIR/uet-actor" "$name"
# shellcheck disable=SC2016
launch odd host1:5000 bash -c 'exec "$0" "${@:2}"' "./$name"
launch plain host2:5000
hear_ok odd plain
deliver 1 "$MiB" odd plain host2:5000

uet-stat --json --paths --pid "${pid_of[odd]}" >json
[[ $(jq -r '.jobs[0].command' json) == "$shown" ]] || fail "JSON has another name: $(<json)"
for counter in $(jq -r '[.. | .counters? // empty | keys[]] | unique[]' json); do
  grep -qw "$counter" "$root"/man/*.7.md || fail "the manual does not explain $counter"
done

# check_metrics: each line fits the grammar, each series comes once, and each metric's samples follow its type.
check_metrics() {
  local label='[a-z_]+="([^"\\[:cntrl:]]|\\["\\])*"'
  uet-stat --prometheus --paths >metrics
  ! LC_ALL=C.UTF-8 grep -avxE "# (HELP .*|TYPE \w+ (gauge|counter))|\w+\{$label(,$label)*\} [0-9]+(e-9)?" metrics ||
    fail 'those lines are not Prometheus text'
  awk '$2 == "TYPE" { if (typed[$3]++) exit 1; metric = $3 }
    !/^#/ { $NF = ""; if (index($0, metric "{") != 1 || seen[$0]++) exit 1 }' metrics || fail 'metrics are out of place'
}
check_metrics
grep -qF 'command="a\") \\?[2J?'$'\xc3\xa9''?"' metrics || fail 'the name is not escaped'
grep -qE "^uet_endpoint_rx_placed_bytes_total\{pid=\"${pid_of[plain]}\".* $MiB$" metrics || fail 'a count is wrong'
grep -q '^uet_path_rtt_seconds{.*source_port=' metrics || fail 'the paths are missing'

uet-stat --paths --counters >table
! LC_ALL=C.UTF-8 grep -a '[^[:print:]]' table || fail 'the table has those characters'
grep -q " rx_placed_bytes=$MiB" table || fail '--counters lacks a counter'
expect 'JSON takes a line for each refresh' "$(uet-stat --json -i 0.05 -n 3 | jq -s length) == 3"
script -qec 'stty rows 6 cols 80; uet-stat --paths -i 50ms -n 2' /dev/null >screen
expect 'a terminal is redrawn, as far as it has room' "$(grep -cF $'\e[H' screen) == 2 && $(grep -c 'more lines' screen) == 2"

# forge SEQUENCE SIZE TEXT: replaces the board of the stopped job. SIZE is four bytes, as printf escapes.
forge() { printf "\\0\\0\\0\\0\\0\\0\\0\\0\\$1\\0\\0\\0\\0\\0\\0\\0$2\\0\\0\\0\\0\\1\\0\\0\\0\\0\\0\\0\\0%s" "$3" >"$(board_of odd)"; }
forge_text() { forge 2 "\\x$(printf %x "${#1}")\\0\\0\\0" "$1"; }
# expect_state CLAIM STATE: the other job is not affected.
expect_state() {
  expect_shown "$1" "[.jobs[] | {(.pid | tostring): .state}] | add ==
    {\"${pid_of[odd]}\": \"$2\", \"${pid_of[plain]}\": \"running\"}"
  check_metrics
  ! uet-stat --paths --counters | grep -aF $'\e' || fail 'an escape reached the table'
}
stop_puppet odd
forge_text $'columns endpoint new =newer\nnews\nendpoint \e[2J b c 1 2\nendpoint \e[2J b c 3 4\n'
expect_state 'unknown counters and lines, and twins, do no harm' stopped
grep -q '^uet_endpoint_newer{' metrics || fail 'a new counter is not passed on'
for text in 'peer a' 'endpoint a b c 1' 'columns endpoint a{b' $'columns endpoint a\nendpoint a b c -1' \
  $'columns endpoint a\nendpoint a b c 1 2' $'columns path a\nendpoint a b c\npath 1 2 3'; do
  forge_text "$text"
  expect_state "${text@Q} is refused" unreadable
done
forge 2 '\xff\xff\xff\xff' ''
expect_state 'so is a huge size' unreadable
forge 3 '\0\0\0\0' ''
expect_state 'a job that was stopped while it wrote is still listed' stopped
forge_text 'endpoint a b c'
exec {board}<"$(board_of odd)"
kill_puppets odd
expect_shown 'a running process that does not answer is not waited for' '.jobs[0].state == "unanswering"' \
  --pid $$ --timeout 100ms
exec {board}<&-

expect_exit 2 --interval uet-stat --interval 0
expect_exit 2 --pid uet-stat --pid 12x
expect_exit 2 excludes uet-stat --prometheus --watch
expect_exit 1 'cannot write' sh -c 'uet-stat >/dev/full'
dismiss plain

# The manual's example, which is all that a C program needs of the header.
read -ra flags < <(pkg-config --cflags libfabric)
awk '/^```/ { inside = !inside; wanted = 0; next } inside && /fi_ext_uet.h/ { wanted = 1 } wanted' \
  "$root/man/fi_uet.7.md" >example.c
grep -q FI_UET_OPT_PEER_COUNTERS example.c || fail 'the example has gone'
cc -std=gnu99 -Wall -Wextra -Werror -fsyntax-only -I"$root/include" "${flags[@]}" example.c
