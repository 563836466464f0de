#!/bin/bash
# uet-doctor names each fault of a host, and sends nothing off it.
source "${0%/*}/common.sh"

tamper host1 output 'oifname != lo meta l4proto { tcp, udp } counter name hit'
examine 0 uet-doctor
found_only
found "^ok .* provider: .*$FI_PROVIDER_PATH/libuet-fi.so" '^ok .* would use eth0 \(10.0.0.1/24' '^ok .* mtu: 9000' \
  '^ok .*GSO.*GRO' '^ok .* endpoint:'

examine 0 uet-doctor --help
found '^Usage'
examine 0 uet-doctor --version
found '^uet-doctor [0-9]'
for wrong in --frobnicate -x --port '--port 0' '--timeout soon' '--listen host2' --connect 'host2 host3' 'host2;id'; do
  read -ra words <<<"$wrong"
  examine 2 uet-doctor "${words[@]}"
  found '^uet-doctor: .*; see --help'
done

mkdir empty broken
echo 'not a library' >broken/libuet-fi.so
examine 1 env FI_PROVIDER_PATH="$PWD/empty" uet-doctor
found_only "^problem .* provider: .* finds no libuet-fi.so in $PWD/empty"
found "-> Set FI_PROVIDER_PATH=$FI_PROVIDER_PATH"
examine 1 env FI_PROVIDER_PATH="$PWD/broken" FI_PROVIDER=tcp uet-doctor
found_only '^problem .* cannot load it: .*broken/libuet-fi.so: ' '^problem .* FI_PROVIDER=tcp rules it out'

uet-keygen key
examine 0 env FI_UET_KEY_FILE=key FI_UET_CONGESTION=$' RCCC\r' uet-doctor
found_only
found '^ok .* key: .* key id 0x'
chmod a+r key
examine 1 env FI_UET_ENTROPY_PORT=8 FI_UET_KEY=sesame FI_UET_LINGER=soon FI_UET_IFACE=eth9 FI_UET_KEY_FILE=key \
  uet-doctor
found_only '^problem .* FI_UET_ENTROPY_PORT is not a setting' '^problem .* FI_UET_KEY is not a setting' \
  '^problem .* FI_UET_LINGER="soon"' '^problem .* FI_UET_IFACE.*"eth9"' \
  '^problem .* FI_UET_KEY_FILE.* everyone can read'
found 'Did you mean FI_UET_ENTROPY_PORTS\?'
if grep sesame findings; then fail 'it showed what may be a key'; fi
examine 1 env FI_UET_TRIMMING=yes FI_UET_DSCP_DATA=8 uet-doctor
found_only '^problem .* FI_UET_DSCP_DATA="8" is not allowed'

# A lab's root has no privilege outside its namespaces.
examine 1 env FI_UET_DATAPATH=xdp uet-doctor
found_only '^problem .* xdp: .* needs .*(CAP_BPF|--enable-xdp)'
examine 1 env FI_UET_DATAPATH=xdp FI_UET_TRIMMING=yes setpriv --bounding-set -net_raw uet-doctor
found_only '^problem .* xdp: .* needs .*(CAP_NET_RAW|--enable-xdp)' '^warning .* trimming: .* cannot be heard'

examine 1 prlimit --nofile=32 uet-doctor
found_only '^problem .* descriptors: the limit is 32' '^problem .* endpoint: .* Too many open files'

# A namespace cannot lower the kernel's cap, but a long, fast link needs more than most kernels give.
examine 0 env FI_UET_LINK_RATE=100Gbit FI_UET_BASE_RTT=10ms uet-doctor
cap=$(unshare --net sysctl -n net.core.rmem_max 2>/dev/null || echo 0)
if ((cap < 16 << 20)); then
  found '^warning .* buffers: .* to receive, and bursts need 16MiB' '-> .* net.core.rmem_max=16777216'
else
  found '^ok .* buffers: a socket gets 16MiB to receive'
fi

expect 'it sent nothing off the host' "$(firewall_counter host1 hit packets) == 0"

ethtool -K eth0 tx off >/dev/null
tamper host1 input 'iifname lo meta l4proto udp counter name hit drop'
examine 1 uet-doctor
found_only '^warning .* offloads: eth0 has tx off' '^problem .* offloads: .* nothing arrived'
found '-> .* ethtool -K eth0 tx on'
was_hit host1

ip link set eth0 down
examine 0 uet-doctor
found_only '^warning .* would use lo .* does not reach other hosts'
examine 1 env FI_UET_IFACE=eth0 uet-doctor
found_only '^problem .* would use eth0 .*down'
