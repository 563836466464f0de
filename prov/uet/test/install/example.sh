#!/bin/bash
# The installed example builds against the installed header, delivers its message, and reads the counters.
source "${0%/*}/../system/common.sh"

read -ra libfabric < <(pkg-config --cflags --libs libfabric)
cc -Wall -Wextra -Werror -o hello "$DOCDIR/examples/hello.c" -I"$INCLUDEDIR" "${libfabric[@]}"
FI_PROVIDER=uet ./hello | tee report
grep -qx 'received: hello over uet' report || fail 'the message did not arrive'
expect 'the sender counted its packet' "$(counter tx_packets) > 0"
