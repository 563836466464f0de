#!/bin/bash
# After kill -9 in mid-stream nothing stays attached, ping has worked throughout, and a new job gets the queues.
source "${0%/*}/common.sh"

export FI_UET_DATAPATH=xdp

# await COMMAND...: the limit only ends a test that would otherwise hang.
await() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || fail "waited in vain for: $*"
    sleep 0.01
  done
}
is_streaming() { (($(redirected_at host2) > $1)); }
is_clean() { ! has_xdp_program host1 && ! has_xdp_program host2; }
has_replies() { (($(grep -c 'bytes from' pings) >= $1)); }

ping -i 0.01 -c 15000 host2 >pings &
ping_pid=$!
await has_replies 1

for round in 1 2; do
  before=$(redirected_at host2)
  uet-stream host2 --messages 1000000 &
  leader=$!
  await is_streaming $((before + 2000))
  has_xdp_program host1
  follower=$(pgrep --parent "$leader")
  kill -9 "$leader" "$follower"
  wait "$leader" && fail 'the stream ended by itself'
  await is_clean
  echo "ok: nothing is attached after kill $round"
done
stream_between xdp xdp
await has_replies $(($(grep -c 'bytes from' pings) + 2))
kill "$ping_pid"

sed -nE 's/.*bytes from.*icmp_seq=([0-9]+).*/\1/p' pings | sort -n >answered
expect 'every ping was answered' "$(wc -l <answered) == $(tail -n 1 answered)"
