#!/bin/bash
# A peer that answers, and yet takes nothing, is either full or behind a link that drops large packets.
source "${0%/*}/common.sh"

launch sender host1:5000
launch full host2:5000 FI_UET_UNEXPECTED_MESSAGES=1
launch narrow host3:5000
hear_ok sender full narrow
tell sender send 1 8 host2:5000
tell full reach unexpected_messages 1
tell sender send 2 8 host2:5000
deliver 3 8 sender narrow host3:5000
firewall host3 'meta length > 1500 drop'
tell sender send 4 4000 host3:5000

await_shown 'the sender tells them apart' \
  '[.jobs[0].endpoints[0].peers[] | .note] | sort == ["answers, but our data does not arrive", "has no room for our messages"]' \
  --pid "${pid_of[sender]}"
expect_shown 'and the full one says so' \
  '.jobs[0].endpoints[0] | (.note | startswith("full of")) and .peers[0].counters.rx_refused > 0' --pid "${pid_of[full]}"
kill_puppets sender full narrow
