# shellcheck shell=bash
# What the tests of uet-doctor share.
source "${BASH_SOURCE[0]%/*}/../common.sh"

# examine STATUS COMMAND...: it must exit with that status. Its output goes to the file `findings`.
examine() {
  local status=0
  echo "== ${*:2}"
  "${@:2}" >findings 2>&1 || status=$?
  cat findings
  ((status == $1)) || fail "the status is $status instead of $1"
  awk '/^(warning|problem) / { getline remedy; if (remedy !~ /^ +-> ./) exit 1 }' findings ||
    fail 'a finding has no remedy'
}

# found PATTERN...: each extended regular expression matches a line.
found() {
  local pattern
  for pattern; do grep -qE -- "$pattern" findings || fail "nothing like '$pattern' was found"; done
}

# found_only PATTERN...: these are all the warnings and problems, but for the machine's own socket buffers.
found_only() {
  found "$@"
  expect 'there is no other finding' "$(grep -E '^(warning|problem) ' findings | grep -vc '^warning .* buffers:') == $#"
}

# tamper NODE HOOK RULE...: replaces the node's rules.
tamper() {
  lab on "$1" nft -f - <<END
flush ruleset
table inet test {
  counter hit {}
  chain tamper {
    type filter hook $2 priority 0
    $(printf '%s\n' "${@:3}")
  }
}
END
}

# was_hit NODE: its rules have counted packets. It takes them away.
was_hit() {
  expect 'the fault happened' "$(firewall_counter "$1" hit packets) > 0"
  lab on "$1" nft flush ruleset
}
