# shellcheck shell=bash
# What compare-mpi and compare-fabtests share: two hosts on one cable, and tables of uet's ratio to the best of the rest.
#
# The caller defines `usage`, `prepare`, which runs before the lab is made, and `each_section FUNCTION`, which calls
# FUNCTION NAME TITLE PROVIDERS TURN [ARGUMENT]... for each table.

source "${BASH_SOURCE[0]%/*}/turns.sh"

lab=$(realpath "${BASH_SOURCE[0]%/*}/../lab")

describe_options() {
  cat <<END
  --rounds N    turns for each provider (3)
  --mtu BYTES   of the cable (9000)
  --window N    messages that a stream sends before it waits (64)
  --tcp NAME    TCP's congestion control (reno, which every kernel has; the pacing of bbr slows large streams here)

FI_* variables reach the providers. It needs two idle cores, and fails if any run does. Tables:
$(each_section print_name | fmt -w 116 | sed 's/^/  /')
END
}

parse_options() {
  rounds=3 mtu=9000 window=64 tcp_control=reno
  while [[ ${1-} == -* ]]; do
    case $1 in
      --rounds) require_rounds "${2-}" && rounds=$2 ;;
      --mtu)
        [[ ${2-} =~ ^[1-9][0-9]{2,4}$ && $2 -ge 576 && $2 -le 65535 ]] || die "--mtu takes 576 to 65535, not '${2-}'"
        mtu=$2
        ;;
      --window)
        [[ ${2-} =~ ^[1-9][0-9]{0,3}$ && $2 -le 1024 ]] || die "--window takes a number from 1 to 1024, not '${2-}'"
        window=$2
        ;;
      --tcp)
        local allowed
        allowed=$(</proc/sys/net/ipv4/tcp_allowed_congestion_control)
        grep -qxF -- "${2-}" <<<"${allowed// /$'\n'}" || die "--tcp takes one of '$allowed' here, not '${2-}'"
        tcp_control=$2
        ;;
      -h | --help) usage && exit ;;
      *) die "unknown option $1; see --help" ;;
    esac
    shift 2
  done
  (($# == 1 || $# == 2)) || die 'expected a build directory and perhaps a pattern; see --help'
  [[ -e $1/.libs/libuet-fi.so ]] || die "$1 has no provider; see --help"
  export FI_PROVIDER_PATH=${FI_PROVIDER_PATH-$(realpath "$1/.libs")}
  pattern=${2-.}
  each_section print_name | grep -E -- "$pattern" >/dev/null || die "no table matches $pattern; see --help"
}

# Sets ${cores[@]} to the first two that this process may use.
choose_cores() {
  read -ra cores < <(awk '/^Cpus_allowed_list/ {
    split($2, core, /[-,]/); print core[1], ($2 ~ /^[0-9]+-/ ? core[1] + 1 : core[2]) }' /proc/self/status)
  ((${#cores[@]} == 2)) || die 'this needs two cores'
}

# fail_turn REASON: shows the end of the file `log` too.
fail_turn() {
  echo "$name, $provider, round $round: $1" >&2
  tail -n 20 log >&2
  exit 1
}

# Prints the bytes that have crossed host1's cable and its loopback, and the UDP datagrams that it has received.
traffic() {
  awk -F '[: ]+' '{ sub(/^ +/, "") } $1 == "eth0" || $1 == "lo" { bytes[$1] = $2 + $10 }
    $1 == "Udp" { datagrams = $2 }
    END { printf "%.0f %.0f %.0f\n", bytes["eth0"], bytes["lo"], datagrams }' /proc/net/{dev,snmp}
}

# run_logged COMMAND...: leaves its output in the file `log`, and host1's traffic in the variables named below.
run_logged() {
  local before after
  read -ra before < <(traffic)
  "$@" </dev/null &>log || fail_turn "the run ended with status $?"
  read -ra after < <(traffic)
  # shellcheck disable=SC2034
  cable_bytes=$((after[0] - before[0])) loopback_bytes=$((after[1] - before[1])) datagrams=$((after[2] - before[2]))
  if [[ $provider == uet ]]; then
    ((datagrams > 0)) || fail_turn 'no UDP arrived, so this was not uet'
  else
    ((datagrams == 0)) || fail_turn "UDP arrived, so this was not $provider"
  fi
}

# expect_on_cable BYTES: of the last run.
expect_on_cable() { ((cable_bytes >= $1)) || fail_turn "only $cable_bytes of $1 bytes crossed the cable"; }

# latency_figure LABEL MICROSECONDS [GOAL]
latency_figure() { figure "$1, µs" "$2" less "${3-}"; }

# rate_figure LABEL MICROSECONDS_EACH [GOAL]
rate_figure() { figure "$1, M/s" "${2:+$(calculate "1 / $2")}" more "${3-}"; }

# bandwidth_figure LABEL BYTES MICROSECONDS_EACH [GOAL]
bandwidth_figure() { figure "$1, MB/s" "${3:+$(calculate "$2 / $3")}" more "${4-}"; }

# print_figure TITLE LABEL less|more [GOAL]: the third says what is better, and the goal is for the ratio.
print_figure() {
  local order=-gr test='>=' bound='at least' ours best other ratio='' verdict=''
  [[ $3 != less ]] || order=-g test='<=' bound='at most'
  ours=$(median uet "$2")
  best=$(for other in "${providers[@]:1}"; do median "$other" "$2"; done | sed '/^$/d' | sort $order | sed -n 1p)
  if [[ $ours && $best ]]; then ratio=$(calculate "$ours / $best"); fi
  if [[ $4 && ${#failures[@]} == 0 ]]; then verdict=$(calculate "$ratio $test $4 ? \"yes\" : \"no\""); fi
  [[ -z $4 || -z ${failures[uet]-} ]] || verdict=no
  echo "| $2 |$(median_cells "$2") $(rounded "$ratio")${ratio:+x} | ${4:+$bound $4x} | $verdict |"
}

# print_section NAME TITLE PROVIDERS TURN [ARGUMENT]...: uet is the first of the providers.
print_section() {
  [[ $1 =~ $pattern ]] || return 0
  read -ra providers <<<"$3"
  print_heading "$2" "${providers[@]}" Ratio Goal Met
  compare "$@"
  echo
}

# Runs the calling script again inside a lab, where this function prints the tables.
compare_on_cable() {
  parse_options "$@"
  choose_cores
  if [[ -z ${COMPARE_IN_LAB-} ]]; then
    prepare >&2
    COMPARE_IN_LAB=true exec "$lab" --mtu "$mtu" "$(realpath "$0")" "$@"
  fi
  scratch=$TMPDIR
  cd "$scratch" || exit
  local host
  for host in host1 host2; do lab on $host sysctl -qw "net.ipv4.tcp_congestion_control=$tcp_control"; done
  each_section print_section
  echo "A ratio is of uet to the best of the others. MTU: $mtu. Window: $window. Rounds: $rounds."
  echo "TCP's congestion control is $tcp_control."
  ((${#failed_providers[@]} == 0))
}
