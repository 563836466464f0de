# shellcheck shell=bash

# expect_exit STATUS TEXT COMMAND...: the command ends with that status, and its error message holds the text.
expect_exit() {
  local status=0 errors
  # A pipe also waits for the processes that the command started, which may be the ones that know the cause.
  errors=$("${@:3}" 2>&1 >/dev/null) || status=$?
  echo "$errors" >complaint
  if ((status != $1)) || ! grep -qF -- "$2" complaint; then fail "${*:3} gave $status and '$(<complaint)'"; fi
  echo "ok: ${*:3} gives $1 and '$(<complaint)'"
}
