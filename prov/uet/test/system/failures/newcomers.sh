#!/bin/bash
# newcomers.sh [key]: a server that starts late is reached, by a client that is not in its address vector.
source "${0%/*}/common.sh"

if (($#)); then use_key; fi
start client host1:0
tell client send 1 "$MiB" host2:5000
# Longer than a peer that had been heard from would be given.
sleep 1.2
expect 'the host said that nothing listens' "$(ask client counter icmp_errors) > 0"
expect_answer 'the send waits all the same' pending client state 1

start server host2:5000
tell server receive 1 "$MiB"
expect_answer 'the late server gets it' ok server outcome 1
tell client outcome 1

tell server expose $((64 * MiB))
start stranger host1:0
tell stranger read 2 $((64 * MiB)) host2:5000
expect_answer "a stranger's first operation reads 64 MiB" ok stranger outcome 2
deliver 3 "$MiB" stranger server host2:5000
(($#)) || expect 'the server challenged it first' "$(ask server counter challenges_sent) > 0"
dismiss client stranger server
