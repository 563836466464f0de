#!/bin/bash
# The installed uet-mpirun finds the provider, and runs a job on two hosts with ranks that have no privilege.
source "${0%/*}/../system/common.sh"
source "${0%/*}/../../../../contrib/lib/mpis.sh"

mpi_launcher=("$BINDIR/uet-mpirun")
unset FI_PROVIDER_PATH

mpicc -o app "${0%/*}/../system/mpi/point_to_point.c"
firewall host2 "iifname eth0 $is_rud_request counter name requests"
run_four_ranks host1:2,host2:2 setpriv --bounding-set=-all --inh-caps=-all ./app | tee output
expect 'every rank passed' "$(grep -cx 'rank passed' output) == 4"
expect 'UET brought the data' "$(firewall_counter host2 requests bytes) > 4 << 20"
