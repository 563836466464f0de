# shellcheck shell=bash disable=SC2154  # `run` sources this, and sets $here.

in_lab tools/simulator "$here/simulator.sh"
in_lab tools/switch --paths 1gbit,1gbit --family both --delay 100us --loss 1 "$here/switch.sh"
in_lab tools/cutting/kernel --paths 1gbit,1gbit "$here/cutting.sh"
in_lab tools/cutting/switch --paths 1gbit,1gbit --delay 1ms "$here/cutting.sh"
source "$here/doctor_tests.sh"
