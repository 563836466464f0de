#!/bin/bash
# fi_uet(7) has the settings that fi_info -e lists, with the same defaults, and each of them refuses a wrong value.
source "${0%/*}/../system/common.sh"

readonly source_dir=${0%/*}/../../../..

# Both print "NAME DEFAULT" for each setting.
declared() {
  fi_info --env | awk '
    $2 ~ /^FI_UET_/ { name = $2; sub(/:$/, "", name); getline
                      print name, (sub(/.*\(default: /, "") && sub(/\).*/, "") ? $0 : "has no default in fi_info") }'
}
documented() {
  sed -n '/^# SETTINGS/,/^# /p' "$source_dir/man/fi_uet.7.md" | awk -v RS= '
    $1 ~ /^\*\*FI_UET_/ { gsub(/[*`]/, ""); gsub(/[ \n]+/, " "); name = $1
                          print name, (sub(/.*Default: /, "") && sub(/[,.]( .*)?$/, "") ? $0 : "has no default in fi_uet(7)") }'
}

declared | sort >from-fi_info
documented | sort >from-manual
grep -q '^FI_UET_IFACE ' from-fi_info || fail 'fi_info lists no settings of uet'
diff -u from-fi_info from-manual || fail 'fi_uet(7) and fi_info -e differ'
mapfile -t names < <(cut -d' ' -f1 from-fi_info)

# FI_UET_NAME stands for any of them.
{ printf '%s\n' FI_UET_NAME "${names[@]}" && grep -ohE 'FI_UET_\w+' "$INCLUDEDIR/rdma/fi_ext_uet.h"; } >known
if grep -ohE 'FI_UET_\w+' "$source_dir"/{README.md,man/*.md} | grep -vxFf known; then
  fail 'the manual names those, which are neither settings nor in fi_ext_uet.h'
fi

# refuses NAME...: all at once, each with its name, its value and what it takes.
refuses() {
  local name
  if env "${@/%/=wrong}" fi_info --provider uet 2>refusals; then fail "uet took wrong values of $*"; fi
  for name; do
    expect "$name is refused once" "$(grep -cE "^uet on .*: $name\b.*(\"wrong\".*(takes|candidates)|not the key itself)" refusals) == 1"
  done
  if grep 'is not a setting' refusals; then fail 'a setting is taken for a misspelt one'; fi
}
# The interfaces are looked at only once the rest is right.
mapfile -t others < <(printf '%s\n' "${names[@]}" | grep -vx FI_UET_IFACE)
refuses "${others[@]}"
refuses FI_UET_IFACE

env "${names[@]/%/=wrong}" FI_PROVIDER=tcp fi_info >offers 2>complaints || fail "tcp is not offered: $(<complaints)"
[[ ! -s complaints ]] || fail "a program that uses tcp was told '$(<complaints)'"
env "${names[@]/%/=wrong}" fi_info >offers
grep -q '^provider: tcp' offers || fail 'a program that takes any provider is not offered the others'
