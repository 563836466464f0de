# shellcheck shell=bash
# Out-of-tree builds, for the scripts that start from a fresh checkout.

source_dir=$(realpath "${BASH_SOURCE[0]%/*}/../..")

# configure_in DIRECTORY [CONFIGURE_ARGUMENT]...
configure_in() {
  [[ -x $source_dir/configure ]] || "$source_dir/autogen.sh"
  mkdir -p "$1"
  (cd "$1" && "$source_dir/configure" --quiet "${@:2}")
}

# make_in DIRECTORY [TARGET]...
make_in() { make --silent --no-print-directory --jobs="$(nproc)" --directory="$1" "${@:2}"; }

# in_idle_time COMMAND...: it runs only while nothing else wants a core, so it can go beside tests that mostly wait.
in_idle_time() (
  chrt --idle --pid 0 "$BASHPID" && "$@"
)
