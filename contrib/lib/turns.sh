# shellcheck shell=bash disable=SC2154  # The variables named below are the caller's.
# Lets providers take turns, and prints the medians of their figures as rows of a Markdown table.
#
# The caller sets $pattern, $rounds, ${providers[@]} and the directory $scratch, and defines
# print_figure TITLE LABEL [NOTE]..., which prints a row.

source "${BASH_SOURCE[0]%/*}/die.sh"

declare -A failed_providers=()

calculate() { awk "BEGIN { print ($1) }"; }

print_name() { echo "$1"; }

require_rounds() { [[ $1 =~ ^[1-9][0-9]{0,2}$ ]] || die "--rounds takes a number from 1 to 999, not '$1'"; }

# figure LABEL VALUE [NOTE NOTE]: a result of the provider whose turn it is. The notes are for print_figure.
figure() {
  [[ $2 ]] || die "$name: $provider gave no figure for '$1'"
  printf '%s\t%s\t%s\n' "$provider" "$1" "$2" >>"$scratch/values"
  printf '%s\t%s\t%s\n' "$1" "${3-}" "${4-}" >>"$scratch/rows"
}

# median PROVIDER LABEL: the higher of two middle values.
median() {
  awk -F '\t' -v provider="$1" -v label="$2" '$1 == provider && $2 == label { print $3 }' "$scratch/values" | sort -g |
    awk '{ values[NR] = $1 } END { print values[int(NR / 2) + 1] }'
}

rounded() {
  case $1 in
    '') ;;
    inf) echo never ;;
    *) awk -v number="$1" 'BEGIN { format = number >= 100 ? "%.0f" : "%.3g"; printf format, number }' ;;
  esac
}

# print_heading COLUMN...
print_heading() {
  echo "|$(printf ' %s |' "$@")"
  echo "|$(printf -- '---|%.0s' "$@")"
}

# median_cells LABEL: a cell for each provider.
median_cells() {
  local provider
  for provider in "${providers[@]}"; do
    printf ' %s |' "$(rounded "$(median "$provider" "$1")")${failures[$provider]:+ (${failures[$provider]} failed)}"
  done
}

# compare NAME TITLE PROVIDERS TURN [ARGUMENT]...: a turn runs in a subshell without errexit, and calls `figure`.
compare() {
  [[ $1 =~ $pattern ]] || return 0
  local name=$1 title=$2 round provider label first_note second_note
  local -A failures=()
  truncate --size 0 "$scratch"/{values,rows}
  # shellcheck disable=SC2034  # The turns read $round, and the caller $failed_providers.
  for round in $(seq "$rounds"); do
    for provider in "${providers[@]}"; do
      if [[ " $3 " == *" $provider "* ]] && ! ("${@:4}"); then
        failures[$provider]=$((${failures[$provider]-0} + 1)) failed_providers[$provider]=true
      fi
    done
  done
  [[ -s $scratch/rows || ${#failures[@]} == 0 ]] || echo 'none' >"$scratch/rows"
  while IFS=$'\t' read -r label first_note second_note; do
    print_figure "$title" "$label" "$first_note" "$second_note"
    title=''
  done < <(awk '!seen[$0]++' "$scratch/rows")
}
