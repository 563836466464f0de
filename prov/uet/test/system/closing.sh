#!/bin/bash
# Processes that exit straight after sending or receiving lose nothing, though the network loses a fifth of everything.
source "${0%/*}/common.sh"

uet-scenario host2 --scenario closing --count 200
lab counters | tee paths

for host in host1 host2; do
  expect "packets to $host were lost" "$(lost_on_the_way_to "$host") > 50"
done
