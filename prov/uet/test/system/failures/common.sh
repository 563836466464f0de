# shellcheck shell=bash
# What the tests of failures and scale share: they give orders to puppets, which actor/puppet.cpp explains.
source "${BASH_SOURCE[0]%/*}/../common.sh"

export FI_PROVIDER=uet
# shellcheck disable=SC2034  # Each test takes those that it needs.
readonly KiB=1024 MiB=$((1024 * 1024))
declare -A pid_of orders_to answers_from

# launch PUPPET HOST:PORT [SETTING]...: the puppet answers "ok" once it listens.
launch() {
  local pipe orders answers
  pipe=$(mktemp -u)
  mkfifo "$pipe".{orders,answers}
  lab on "${2%:*}" env "${@:3}" uet-actor puppet "$2" <"$pipe.orders" >"$pipe.answers" &
  pid_of[$1]=$!
  exec {orders}>"$pipe.orders" {answers}<"$pipe.answers"
  orders_to[$1]=$orders answers_from[$1]=$answers
}

# order PUPPET WORD...
order() { echo "${*:2}" >&"${orders_to[$1]}"; }

# answer PUPPET
answer() {
  local line
  read -r line <&"${answers_from[$1]}" || fail "$1 has ended"
  echo "$line"
}

# hear_ok PUPPET...
hear_ok() {
  local puppet line
  for puppet; do
    line=$(answer "$puppet")
    [[ $line == ok ]] || fail "$puppet says: $line"
  done
}

start() { launch "$@" && hear_ok "$1"; }
ask() { order "$@" && answer "$1"; }
# tell PUPPET WORD...: the answer must be "ok".
tell() { order "$@" && hear_ok "$1"; }

# signal NAME PUPPET...
signal() {
  local puppet
  for puppet in "${@:2}"; do kill -s "$1" "${pid_of[$puppet]}"; done
}

# kill_puppets PUPPET...: returns when they are gone.
kill_puppets() {
  local puppet
  signal KILL "$@"
  for puppet; do wait "${pid_of[$puppet]}" 2>/dev/null && fail "$puppet ended by itself"; done
  return 0
}

# dismiss PUPPET...: each must close its endpoints and exit with success, which a sanitizer denies it after a leak.
dismiss() {
  local puppet
  for puppet; do order "$puppet" quit; done
  for puppet; do wait "${pid_of[$puppet]}" || fail "$puppet did not exit with success"; done
}

# expect_answer CLAIM PATTERN PUPPET [WORD]...: without words it takes the answer to an earlier order.
expect_answer() {
  local line
  (($# == 3)) || order "${@:3}"
  line=$(answer "$3")
  # shellcheck disable=SC2053  # It is a pattern.
  [[ $line == $2 ]] || fail "$1 ('$line' is not like '$2')"
  echo "ok: $1 ($line)"
}

# named HOST:PORT: how an error's text begins.
named() {
  local ip
  ip=$(getent hosts "${1%:*}" | cut -d' ' -f1)
  [[ $ip != *:* ]] || ip="\\[$ip\\]"
  echo "peer $ip:${1#*:} on eth0: "
}

# deliver TAG SIZE SENDER RECEIVER RECEIVER_ADDRESS: one checked message.
deliver() {
  tell "$4" receive "$1" "$2"
  tell "$3" send "$1" "$2" "$5"
  tell "$3" outcome "$1"
  tell "$4" outcome "$1"
}

# start_watch, and then `order PUPPET clock` and `watch_ms PUPPET`, time a puppet without the shell's own delays.
start_watch() { watch_started_us=${EPOCHREALTIME/[.,]/}; }
watch_ms() { echo $((($(answer "$1") - watch_started_us) / 1000)); }

is_sanitized() { [[ -n $(foreign_program_settings) ]]; }

# side_by_side COMMAND...: each is a function's name and its arguments, in one word.
side_by_side() {
  local command pid pids=()
  for command; do
    $command &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid"; done
}

# new_key: prints the name of a new key file.
new_key() {
  local file
  file=$(mktemp -u)
  uet-keygen "$file" >&2
  echo "$file"
}

use_key() {
  FI_UET_KEY_FILE=$(new_key)
  export FI_UET_KEY_FILE
}
