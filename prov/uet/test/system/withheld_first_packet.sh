#!/bin/bash
# While a posted 64 MiB message lacks its first packet, the later ones land in the user's buffer, and none is staged.
source "${0%/*}/common.sh"

# The start-of-message flag is the last bit of the SES header's second byte, after the UDP and PDS headers.
firewall host1 "$is_rud_request @th,$(((8 + 12 + 2) * 8 - 1)),1 1 counter name requests drop"

uet-scenario host2 --scenario withheld --release 'nft flush chain inet test input' | tee report

expect 'the firewall dropped the first packet' "$(firewall_counter host1 requests packets) > 0"
expect 'the sender repeated it' "$(counter sender.retransmits) > 0"
expect 'every byte was placed directly' "$(counter receiver.rx_placed_bytes) >= 64 * 1024 * 1024"
expect 'no byte was staged' "$(counter receiver.rx_staged_bytes) == 0"
