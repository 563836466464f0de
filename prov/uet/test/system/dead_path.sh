#!/bin/bash
# dead_path.sh start|midway: path 2 silently loses everything, in both directions. A stream goes on without an error,
# and uses the path again once it has healed.
source "${0%/*}/common.sh"

# await_packets PATH_NUMBER COUNT: returns when the path has delivered so many more.
await_packets() {
  local wanted=$(($(delivered_on "$1") + $2))
  until (($(delivered_on "$1") >= wanted)); do
    kill -0 "$stream" || fail "the stream ended before path $1 had delivered $wanted packets"
    sleep 0.05
  done
}

[[ $1 == midway ]] || lab cut 2
uet-flows --check --cold --counters --at 0 'timeout 60 sh -c "until [ -e enough ]; do sleep 0.05; done"' \
  stream host1 host2 --window 2MiB >report &
stream=$!
if [[ $1 == midway ]]; then
  await_packets 2 200
  lab cut 2
fi

for path in 1 3 4; do await_packets "$path" 300; done
delivered=$(delivered_on 2)
await_packets 1 100
expect 'the dead path was tried, and delivers nothing' "$(sent_on 2) > $delivered && $(delivered_on 2) == $delivered"

lab heal 2
await_packets 2 300
touch enough
wait "$stream"
cat report

expect 'the sender repeated packets' "$(counter sender.retransmits) > 0"
expect 'no peer failed' "$(counter sender.peer_failures) + $(counter receiver.peer_failures) == 0"
