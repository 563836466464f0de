# shellcheck shell=bash
# What the tests of the AF_XDP datapath share. They run in a lab with --privileged.
source "${BASH_SOURCE[0]%/*}/../common.sh"

# count_kernel_output HOST...: starts to count what leaves eth0 by the kernel's IP stack, which AF_XDP goes around.
count_kernel_output() {
  local host
  for host; do
    lab on "$host" nft -f - <<'END'
table inet kernel {
  counter sent {}
  chain output {
    type filter hook output priority 0
    oifname eth0 counter name sent
  }
}
END
  done
}

# percent_by_xdp HOST: the share of the bytes that left its eth0 which the kernel's IP stack never saw.
percent_by_xdp() {
  local all by_kernel ethernet_header=14
  all=$(lab on "$1" cat /proc/net/dev | awk '$1 == "eth0:" { print $10 }')
  by_kernel=$(lab on "$1" nft list counter inet kernel sent |
    awk -v header="$ethernet_header" '$1 == "packets" { printf "%.0f", $2 * header + $4 }')
  echo $((100 * (all - by_kernel) / all))
}

# redirected_at HOST: the packets that the driver handed to AF_XDP sockets.
redirected_at() {
  lab on "$1" ethtool -S eth0 | awk '$1 ~ /^rx_queue_.*_xdp_redirect/ { sum += $2 } END { print sum + 0 }'
}

has_xdp_program() { [[ $(lab on "$1" ip link show eth0) == *prog/xdp* ]]; }

# stream_between SENDER_DATAPATH RECEIVER_DATAPATH [STREAM_OPTION]...: to host2. Leaves the file `report`.
stream_between() {
  # uet-stream gives its other half our settings, in the command that this rewrites.
  cat >rsh <<END
#!/bin/bash
exec lab rsh "\$1" "\${2/FI_UET_DATAPATH=$1/FI_UET_DATAPATH=$2}"
END
  FI_UET_DATAPATH=$1 uet-stream host2 --rsh "bash $PWD/rsh" --messages 500 --counters "${@:3}" | tee report
  expect_datapath sender "$1"
  expect_datapath receiver "$2"
}

# expect_datapath SIDE xdp|udp
expect_datapath() {
  if [[ $2 == xdp ]]; then
    expect "the $1 sent by AF_XDP" "$(counter "$1.tx_xdp_packets") * 2 > $(counter "$1.tx_packets")"
  else
    expect "the $1 sent by UDP" "$(counter "$1.tx_xdp_packets") + $(counter "$1.xdp_queues") == 0"
  fi
  expect "the $1 saw no bad checksum" "$(counter "$1.rx_bad_checksums") == 0"
}
