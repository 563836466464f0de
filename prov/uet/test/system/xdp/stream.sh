#!/bin/bash
# stream.sh [HOST2_MTU]: checked streams pass on AF_XDP, and between it and UDP in both directions.
source "${0%/*}/common.sh"

if (($#)); then
  lab on host2 ip link set eth0 mtu "$1"
  lab on leaf2 ip link set host mtu "$1"
fi

for datapaths in 'xdp xdp' 'xdp udp' 'udp xdp'; do
  # Each sender must learn the path's MTU for itself.
  ip route flush cache
  ip -6 route flush cache
  # shellcheck disable=SC2086  # They are two arguments.
  stream_between $datapaths
  if [[ $datapaths == 'xdp xdp' ]]; then
    expect 'the receiver heard by AF_XDP' "$(counter receiver.rx_xdp_packets) * 2 > $(counter receiver.rx_packets)"
  fi
  if (($#)); then expect 'the first packets were too long' "$(counter sender.retransmits) > 0"; fi
done
