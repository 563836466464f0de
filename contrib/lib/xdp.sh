# shellcheck shell=bash
# Whether the tests of the AF_XDP datapath can run here.

is_real_root() {
  local capabilities first_uid uid_count cap_sys_admin=21
  capabilities=$(awk '$1 == "CapEff:" { print $2 }' /proc/self/status)
  read -r first_uid _ uid_count </proc/self/uid_map
  ((first_uid == 0 && uid_count == 0xffffffff && 0x$capabilities >> cap_sys_admin & 1))
}

# xdp_obstacle BUILD_DIRECTORY: prints what is in their way, or fails if nothing is.
xdp_obstacle() {
  if [[ $(ldd "$1/.libs/libuet-fi.so") != *libxdp* ]]; then
    echo 'the provider was built without AF_XDP'
  elif ! is_real_root; then
    echo 'AF_XDP needs root, outside any user namespace'
  else
    return 1
  fi
}
