#!/bin/bash
# stopped.sh [key]: with the default timeout, peers that are stopped for 20 s are not failed, and their transfers go on.
source "${0%/*}/waits.sh"

if (($#)); then use_key; fi
begin_waiting
signal STOP "${ways[@]}"
sleep 20
expect_all_pending 'after 20 s'
expect 'the survivor kept asking' "$(ask survivor counter keep_alives_sent) > 0"
signal CONT "${ways[@]}"

tell deferred receive 5 "$MiB"
for way in "${ways[@]}"; do expect_answer "$way completes" ok survivor outcome "${number_of[$way]}"; done
for way in send half-received deferred; do expect_answer 'and at the peer' ok "$way" outcome "${number_of[$way]}"; done
dismiss survivor "${ways[@]}"
