#!/bin/bash
# The dissector recognises the packets that a switch has trimmed, and the NACKs that answer them.
source "${0%/*}/common.sh"

start_capture udp
lab on host2 uet-stream host1 --messages 100 --max-size 256KiB
stop_capture 1

tabulate capture.pcapng udp.dstport ip.dsfield.dscp uet.{size,trimmed,malformed,pds.psn,pds.nack_code} _ws.lua.error
trimmed=$(rows 'ip_dsfield_dscp == 16')
expect 'the switch trimmed' "$trimmed > 0"
expect 'each is marked, and has its PSN' "$(rows 'uet_trimmed && uet_pds_psn != ""') == $trimmed"
expect 'NACKs name the cause' "$(rows 'uet_pds_nack_code == 2') > 0"
expect 'all were recognised, from their first 160 bytes' "$(rows "udp_dstport != $other_port && !uet_size") == 0"
expect 'none is malformed' "$(rows 'uet_malformed || _ws_lua_error') == 0"
