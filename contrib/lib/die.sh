# shellcheck shell=bash

# die MESSAGE: for a script that cannot start, or cannot go on.
die() {
  echo "${0##*/}: $*" >&2
  exit 2
}
