#!/bin/bash
# uet-bench measures every metric for both providers, and refuses a provider that does not exist.
source "${0%/*}/common.sh"

uet-bench host2 --rounds 1 --seconds 0.001 --sizes 0,8,1MiB | tee table
figures='( +[0-9]+\.[0-9]+){2} +[^ ]+$'
expect 'the table is full' "$(grep -cE "^(latency|rate|bandwidth),.*B$figures" table) == 9"

if uet-bench host2 --providers uet,absent 2>refusal; then fail 'an absent provider was measured'; fi
grep "cannot use provider 'absent'" refusal
