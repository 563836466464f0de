#!/bin/bash
# A message and an RMA write of more than 4 GiB arrive intact. The receiver needs that much memory.
source "${0%/*}/common.sh"

uet-scenario host2 --scenario huge | tee report

expect 'the length needs more than 32 bits' "$(counter length) > 2 ** 32"
