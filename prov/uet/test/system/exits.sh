# shellcheck shell=bash

# expect_exit STATUS TEXT COMMAND...: the command ends with that status, and its error message holds the text.
expect_exit() {
  local status=0
  "${@:3}" >/dev/null 2>complaint || status=$?
  if ((status != $1)) || ! grep -qF -- "$2" complaint; then fail "${*:3} gave $status and '$(<complaint)'"; fi
  echo "ok: ${*:3} gives $1 and '$(<complaint)'"
}
