#!/bin/bash
# A user sees only their own jobs, and root sees all.
source "${0%/*}/common.sh"

# The other user may have no way into the build or into our folder, but /run is the lab's own.
install -m 755 -D -t /run/programs "$BUILD_DIR"/{uet-actor,uet-stat,.libs/libuet-fi.so}
as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups env -C / PATH=/run/programs FI_PROVIDER_PATH=/run/programs)

launch roots host1:5000
launch nobodys host2:5000 "${as_nobody[@]}"
hear_ok roots nobodys

expect_shown 'root sees both' '[.jobs[] | select(.state == "running") | .uid] | sort == [0, 65534]'
"${as_nobody[@]}" uet-stat --json >theirs
jq -e '[.jobs[] | [.uid, .state]] == [[65534, "running"]]' theirs || fail "the user sees $(<theirs)"
expect_exit 1 "another user's" "${as_nobody[@]}" uet-stat --pid "${pid_of[roots]}"
expect 'only its owner may open a board' "$(stat -L -c %a "$(board_of roots)") == 600"
dismiss roots nobodys
