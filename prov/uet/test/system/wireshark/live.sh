#!/bin/bash
# live.sh plain|crc|key: the dissector recognises and decodes all that real jobs send, and nothing else. The leaf's
# link to the host has whole segmented sends, and its path the single packets, so the two must agree.
source "${0%/*}/common.sh"

case $1 in
  crc) export FI_UET_CRC=yes FI_UET_CONGESTION=both ;;
  key) uet-keygen key && export FI_UET_KEY_FILE=$PWD/key ;;
esac
export FI_PROVIDER=uet FI_UET_UNEXPECTED_BYTES=256KiB FI_UET_IDLE_TIMEOUT=100ms

capture_on leaf1 -f udp -i host -i path1
uet-stream host2 --messages 300 --max-size 32KiB
if [[ $1 == plain ]]; then
  lab on host2 uet-actor soak 1 7 1 host{1,2}:5000 >/dev/null &
  uet-actor soak 1 7 0 host{1,2}:5000 >/dev/null
  wait $!
fi
# Text, a DNS question, an NTP request, and a CoAP one of a control packet's size.
for other in 'GET / HTTP/1.1\r\n' '\x11\x88\1\0\0\1\0\0\0\0\0\0\4host\0\0\1\0\1' "\x23$(printf '\\0%.0s' {1..47})" \
  '\x58\1\x12\x34tokenbit\xb3abc'; do
  printf %b "$other" | dd iflag=fullblock status=none >"/dev/udp/host2/$other_port"
done
stop_capture 2

tabulate capture.pcapng frame.interface_name udp.dstport udp.length uet.{size,packets,malformed,bad_crc,kind,crc} \
  uet.{bundle.records,bundle.has_ack,opening.listening_port,pds.type,pds.ctl_type,tss.is_answer,tss.counter} \
  uet.ext.atomic_opcode _ws.lua.error ip.src ipv6.src
expect 'every packet of the jobs was recognised' "$(rows "udp_dstport != $other_port && !uet_size") == 0"
expect 'and no other' "$(rows "udp_dstport == $other_port && !uet_size") == 10"
expect 'none is malformed' "$(rows 'uet_malformed || uet_bad_crc || _ws_lua_error') == 0"
expect 'some frames hold several packets' "$(rows uet_packets) > 0"
expect 'none on the path does' "$(rows 'uet_packets && frame_interface_name == "path1"') == 0"

# sizes_on INTERFACE: of the packets from host1.
sizes_on() {
  awk -F'\t' -v name="$1" '$1 == name && $(NF - 1) $NF ~ /[.:]1$/ { print $4 }' table | tr , '\n' | sort -n | uniq -c
}
diff <(sizes_on host) <(sizes_on path1) || fail 'segmented sends were not split as the kernel splits them'
expect 'that was over many packets' "$(sizes_on host | awk '{ total += $1 } END { print total + 0 }') > 100"

if [[ $1 == key ]]; then
  for seen in 'uet_tss_is_answer == "0"' 'uet_tss_is_answer == "1"' 'uet_tss_counter != ""'; do
    expect "it saw $seen" "$(rows "$seen") > 0"
  done
  exit
fi
wanted=(uet_opening_listening_port 'uet_bundle_records + 0 > 1' 'uet_kind ~ /TAGGED_SEND/' 'uet_pds_type ~ /8/')
if [[ $1 == crc ]]; then
  expect 'every packet has a CRC' "$(rows 'uet_size && uet_crc == ""') == 0"
  wanted+=('uet_pds_type ~ /13/')
else
  expect 'no packet has a CRC' "$(rows 'uet_crc != ""') == 0"
  wanted+=('uet_bundle_has_ack ~ /1/' 'uet_ext_atomic_opcode ~ /2/' 'uet_pds_ctl_type != ""')
  for kind in SEND WRITE READ REPLY ATOMIC FETCHING_ATOMIC; do wanted+=("uet_kind ~ /(^|,)$kind(,|\$)/"); done
fi
for seen in "${wanted[@]}"; do expect "it saw $seen" "$(rows "$seen") > 0"; done
