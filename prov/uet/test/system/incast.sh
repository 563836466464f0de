#!/bin/bash
# incast.sh nscc|rccc|both: 16 senders share one drop-tail queue. Credit flows exactly when RCCC is on.
source "${0%/*}/common.sh"

FI_UET_CONGESTION=$1 checked_incast 16 2

if [[ $1 == nscc ]]; then
  expect 'no credit was sent or awaited' "$(counter receiver.credits_sent) + $(counter sender.credit_waits) == 0"
else
  expect 'the receiver sent credit' "$(counter receiver.credits_sent) > 0"
fi
# With both, the window may always be the tighter limit.
[[ $1 != rccc ]] || expect 'the senders waited for it' "$(counter sender.credit_waits) > 0"
