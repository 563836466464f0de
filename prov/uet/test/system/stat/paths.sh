#!/bin/bash
# The counters of paths single out the source ports that hash to a dead one, while the job runs flat out.
source "${0%/*}/common.sh"

start_stream
await_shown 'the stream has tried many ports' "$stream_peer.paths | length > 20"
lab on leaf2 nft -f - <<'END'
table inet test {
  set victims { type inet_service; flags dynamic; }
  chain cut {
    type filter hook prerouting priority 0
    iifname "path2" meta l4proto udp add @victims { udp sport } drop
  }
}
END
timed_out="$stream_peer.paths | map(select(.counters | .failing == 1 and .lost_by_timeout > 3))"
await_shown 'several ports keep timing out' "($timed_out | length > 2) and ($stream_peer.note | contains(\"paths failing\"))"
victims=$(lab on leaf2 nft --json list set inet test victims | jq -c '.nftables[].set.elem // empty')
jq -e "($timed_out | map(.source_port)) - $victims == []" seen >/dev/null || fail "others than $victims fail: $(<seen)"
echo "ok: they are among $victims"

uet-stat --paths --interval 500ms --count 1 | tee table
grep -A1 -E 'eth0/udp +1 +[0-9.]+[kM]B ' table | grep 'paths failing' || fail 'the live view lacks the rate or the note'

lab on leaf2 nft delete table inet test
await_shown 'they recover' "$stream_peer.paths | length > 20 and all(.counters.failing == 0 or (.source_port | IN(${victims}[]) | not))"
end_stream
