#!/bin/bash
# unexpected.sh COUNT SIZE: messages with no receive take bounded memory, hold up neither RMA nor a receive for the
# last of them, and then arrive intact and in order.
source "${0%/*}/common.sh"

uet-scenario host2 --scenario unexpected --count "$1" --size "$2" | tee report

expect 'the payload reached its cap of 64 MiB' "$(counter kept_payload_bytes) > 63 * 1024 * 1024"
expect 'most payloads then waited at the sender' "$(counter sender.sends_deferred) > $1 / 2"
# A sanitizer's allocator pads every block and holds on to freed ones.
if [[ -z $(foreign_program_settings) ]]; then
  expect 'the receiver grew by under 192 MiB' "$(counter peak_growth_kib) < 192 * 1024"
fi
