# shellcheck shell=bash
# What the tests of the dissector share.
source_dir=$(realpath "${BASH_SOURCE[0]%/*}/../../../../..")
source "${BASH_SOURCE[0]%/*}/../common.sh"

# dissect FILE [TSHARK_OPTION]...: some versions of tshark run no script for root. Other protocols own a few of the
# ephemeral ports, so heuristics go first.
dissect() {
  unshare --map-user=1000 --map-group=1000 env HOME="$TMPDIR" tshark -n \
    -o "udp.try_heuristic_first:${heuristics_first-TRUE}" -X "lua_script:$source_dir/contrib/wireshark/uet.lua" -r "$@"
}

# make_capture FILE [TEXT2PCAP_OPTION]...: of the UDP payloads on standard input, one in hexadecimal on each line.
make_capture() { sed -E 's/../& /g; s/^/000000 /' | text2pcap -q "${@:2}" - "$1" &>/dev/null; }

# rows CONDITION: how many lines of the file `table` meet it. It is awk, with the columns named as in the first line.
rows() {
  local names name column=0 variables=''
  read -ra names <table
  for name in "${names[@]//./_}"; do variables+="$name = \$$((++column));"; done
  awk -F'\t' "NR > 1 { $variables if ($1) count++ } END { print count + 0 }" table
}

# tabulate FILE FIELD...: writes that file.
tabulate() {
  local fields=("${@:2}")
  dissect "$1" -T fields -E header=y "${fields[@]/#/-e}" >table
}
