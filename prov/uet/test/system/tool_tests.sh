# shellcheck shell=bash disable=SC2154  # `run` sources this, and sets $here.

in_lab tools/simulator "$here/simulator.sh"
in_lab tools/switch --paths 1gbit,1gbit --family both --delay 100us --loss 1 "$here/switch.sh"
in_lab tools/cutting/kernel --paths 1gbit,1gbit "$here/cutting.sh"
in_lab tools/cutting/switch --paths 1gbit,1gbit --delay 1ms "$here/cutting.sh"
source "$here/doctor_tests.sh"

run_stat_tests() {
  in_lab stat/jobs --hosts 3 "$here/stat/jobs.sh" &
  in_lab stat/notes --hosts 3 "$here/stat/notes.sh" &
  in_lab stat/formats "$here/stat/formats.sh" &
  in_lab stat/paths --paths 100mbit,100mbit,100mbit "$here/stat/paths.sh" &
  in_lab stat/signals --paths 100mbit --queue 24kb --mtu 1500 --ecn --trim "$here/stat/signals.sh" &
  if is_real_root; then
    in_lab stat/users --privileged "$here/stat/users.sh" &
  elif [[ stat/users =~ $pattern ]]; then
    announce 'NOT RUN: system/stat/users (a second user needs root, outside any user namespace)'
  fi
  wait
}
(run_stat_tests)
