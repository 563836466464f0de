#!/bin/bash
# Every installed tool has --help, --version and a man page, and exits with 2 for a wrong command line and 1 for a failure.
source "${0%/*}/../system/exits.sh"
source "${0%/*}/../system/common.sh"

version=$(sed -nE 's/^AC_INIT\(\[uet\], \[(.*)\]\)/\1/p' "${0%/*}/../../../../configure.ac")

# check_failure TOOL: each of these fails before it sends anything.
check_failure() {
  case $1 in
    uet-keygen) expect_exit 1 'cannot write' "$1" missing/key ;;
    uet-mpirun) UET_MPIRUN=missing expect_exit 1 'cannot find' "$1" ./app ;;
    uet-sim) expect_exit 1 'cannot write' "$1" --json missing/run.json ;;
    uet-stat) expect_exit 1 'there is no process' "$1" --pid 2147483647 ;;
    uet-switch) expect_exit 1 'no switch listens' "$1" --control missing --tell counters ;;
  esac
}

check_tool() (
  tool=$1
  "$tool" --help >help 2>complaint || fail "$tool --help gave $?"
  [[ $(<help) == *Usage:*"$tool"* && ! -s complaint ]] || fail "$tool --help printed '$(cat help complaint)'"
  [[ $("$tool" --version) == "$tool $version" ]] || fail "$tool --version does not print '$tool $version'"

  # A package's pages are compressed.
  zcat --force "$MANDIR/man1/$tool".1* >page || fail "$tool has no man page"
  for section in NAME SYNOPSIS 'EXIT STATUS'; do
    grep -qx ".SH $section" page || fail "the man page of $tool has no $section"
  done

  # uet-mpirun leaves the options that it does not know to mpirun.
  if [[ $tool == uet-mpirun ]]; then
    expect_exit 2 --help "$tool"
  else
    expect_exit 2 --help "$tool" --no-such-option
  fi
  check_failure "$tool"
)

status=0
for path in "$BINDIR"/uet-*; do check_tool "${path##*/}" || status=1; done
exit "$status"
