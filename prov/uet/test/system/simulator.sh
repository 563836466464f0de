#!/bin/bash
# uet-sim's reports agree with each other, and its exit status tells an unfinished run from a wrong command line.
source "${0%/*}/exits.sh"
source "${0%/*}/common.sh"

uet-sim --ports 4 --load incast --senders 8 --size 200KiB --json run.json --svg run.svg | tee summary
trims=$(sed -nE 's/^switches +([0-9]+) trims.*/\1/p' summary)
expect 'the incast overflowed a queue' "$trims > 0"
grep -qF "\"trims\":$trims," run.json || fail 'the JSON has another number of trims'
expect 'the JSON has every flow' "$(grep -oE '"finish_us":[0-9]' run.json | wc -l) == 8"
grep -qF "$trims trims" run.svg || fail 'the SVG has another number of trims'
expect 'the SVG has windows, rates, queues and completions' "$(grep -c "font-weight='bold'" run.svg) == 4"
if grep -wE 'nan|inf' run.svg; then fail 'the SVG has a point that is no number'; fi
[[ $(uet-sim --ports 2 --json -) == '{'*'}' ]] || fail 'standard output has more than the JSON'

outcome() { uet-sim "$@" | grep -v '^cost'; }
[[ $(outcome --paths '1Gb/s, 2 Gbit' --loss '1 %' --trimming No --cc NSCC --degrade path1 --degrade-to 50%) == \
  "$(outcome --paths 1gbit,2gbit --loss 1 --trimming off --cc nscc --degrade path1 --degrade-to 0.5)" ]] ||
  fail 'another spelling of the same values gave another result'

expect_exit 1 'did not finish' uet-sim --paths 1gbit --at '1ms cut path1' --time-limit 50ms
expect_exit 1 'cannot write' uet-sim --json missing/run.json
expect_exit 2 'expected a time' uet-sim --delay 5
expect_exit 2 'a percentage below 100' uet-sim --loss 100%
expect_exit 2 'expected nscc|rccc|both' uet-sim --cc cubic
expect_exit 2 "no links called 'spine0'" uet-sim --at '1s cut spine0'
expect_exit 2 'from 1 to 127 senders' uet-sim --load incast --senders 128
expect_exit 2 '--leaves needs' uet-sim --leaves 4
