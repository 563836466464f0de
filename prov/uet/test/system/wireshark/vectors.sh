#!/bin/bash
# The dissector gives each field of each sample packet, and survives their being cut or damaged.
source "${0%/*}/common.sh"

readonly vectors=$source_dir/prov/uet/test/wire/vectors.json
readonly ipv4=(-4 '192.0.2.1,192.0.2.2') ipv6=(-6 '2001:db8::1,2001:db8::2') usual_port=(-u '50000,4793')
# The one over IPv6 is the last.
jq -r '.vectors[:-1][].hex' "$vectors" | tee packets | make_capture 4.pcap "${ipv4[@]}" "${usual_port[@]}"
jq -r '.vectors[-1].hex' "$vectors" | make_capture 6.pcap "${ipv6[@]}" "${usual_port[@]}"
mergecap -a -w vectors.pcap 4.pcap 6.pcap

dissect vectors.pcap -T json --no-duplicate-keys -J uet |
  jq -r --slurpfile file "$vectors" -f "${0%/*}/compare.jq" >comparison
if grep -v '^same' comparison; then fail 'those fields differ'; fi
expect 'every vector was compared' \
  "$(cut -d' ' -f2 comparison | sort -u | wc -l) == $(jq '.vectors | length' "$vectors")"
expect 'field by field' "$(wc -l <comparison) > 900"

# Each group comes from a source port of its own.
awk '{ for (size = 2; size < length($0); size += 2) print substr($0, 1, size) }' packets |
  make_capture short.pcap "${ipv4[@]}" -u 1,4793
awk 'BEGIN { srand(1) } {
  for (copy = 0; copy < 40; copy++) {
    at = 2 * int(rand() * length($0) / 2)
    printf "%s%02x%s\n", substr($0, 1, at), rand() * 256, substr($0, at + 3)
  }
}' packets | make_capture damaged.pcap "${ipv4[@]}" -u 2,4793
make_capture whole.pcap "${ipv4[@]}" -u 3,4793 <<<"$(grep -v aa22d384$ packets)"
for size in {43..110..3}; do editcap -s "$size" whole.pcap "snapped-$size.pcap"; done
grep aa22d384$ packets | make_capture moved.pcap "${ipv4[@]}" -u 4,4793
awk 'BEGIN {
  srand(2)
  split("12 16 32 44 72 300", sizes)
  for (packet = 0; packet < 3000; packet++) {
    for (size = sizes[1 + packet % 6]; size > 0; size--) printf "%02x", rand() * 256
    print ""
  }
}' | make_capture noise.pcap "${ipv4[@]}" -u 5,50001
mergecap -a -w hostile.pcap {short,damaged,moved,noise}.pcap snapped-*.pcap

heuristics_first=FALSE tabulate hostile.pcap udp.srcport udp.length frame.cap_len uet.size uet.malformed \
  uet.truncated uet.bad_crc _ws.lua.error
expect 'the script never failed' "$(rows _ws_lua_error) == 0"
expect 'it decoded all that came to its port' "$(rows 'udp_srcport < 5 && !uet_size') == 0"
expect 'short packets are malformed' \
  "$(rows 'udp_srcport == 1 && uet_malformed') > $(rows 'udp_srcport == 1') * 99 / 100"
expect 'so are some damaged ones' "$(rows 'udp_srcport == 2 && uet_malformed') > 0"
expect 'a short capture is not' "$(rows 'udp_srcport == 3 && uet_malformed') == 0"
expect 'and is noted' "$(rows 'udp_srcport == 3 && uet_truncated') == $(rows 'frame_cap_len < 34 + udp_length')"
expect 'a CRC made for another port is wrong' "$(rows 'udp_srcport == 4 && uet_bad_crc') == 1"
expect 'random packets are not claimed' "$(rows 'udp_srcport == 5 && !uet_size') == 3000"

head -n1 packets | make_capture elsewhere.pcap "${ipv4[@]}" -u 50000,50001
dissect elsewhere.pcap -d udp.port==50001,uet -T fields -e _ws.col.Info | tee info
grep -qF 'RUD pdc=2571>3085 psn=287454020 [AR] | TAGGED_SEND seq=2981278644 tag=0xf1f2f3f4f5f6f7f8 len=8' info ||
  fail 'Decode As gives no such summary'
