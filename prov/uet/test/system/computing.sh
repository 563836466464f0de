#!/bin/bash
# computing.sh [lossy]: while a process computes, its sends arrive and a read of its memory is served.
source "${0%/*}/common.sh"

# The first sends of the burst leave singly. Losing the bundle of the rest leaves only a timer to notice.
[[ ${1-} != lossy ]] || firewall host1 "$is_rud_request meta length > 1000 numgen inc mod 1000000 0 counter name requests drop"

uet-scenario host2 --scenario computing | tee report

expect 'some sends were left to gather' "$(counter sender.tx_bundles) > 0"
if [[ ${1-} == lossy ]]; then
  expect 'the firewall dropped one packet' "$(firewall_counter host1 requests packets) == 1"
  expect 'the sender repeated it' "$(counter sender.retransmits) > 0"
fi
