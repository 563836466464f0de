#!/bin/bash
# A key that is given in place of its file's name is refused, and stays out of the most detailed log.
source "${0%/*}/common.sh"

# is_hidden DESCRIPTION VALUE SECRET
is_hidden() {
  if lab on host1 env FI_LOG_LEVEL=debug FI_UET_KEY_FILE="$2" uet-actor puppet host1:0 </dev/null >log 2>&1; then
    fail "$1 is accepted"
  fi
  expect "$1 is refused" "$(grep -c 'not the key itself' log) > 0"
  expect 'libfabric logs other settings' "$(grep -c 'port_range=5000' log) > 0"
  expect 'but nothing shows the key' "$(grep -cF -- "$3" log) == 0"
}

export FI_UET_PORT_RANGE=5000
file=$(new_key)
digits=$(tail -n1 "$file") base64=/$(head -c32 /dev/urandom | base64)
is_hidden 'a key in hexadecimal' "$digits" "$digits"
is_hidden "a key file's text" "$(<"$file")" "$digits"
is_hidden 'a key in base64 that starts like a path' "$base64" "$base64"
