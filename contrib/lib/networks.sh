# shellcheck shell=bash
# The networks of compare-networks. Each function here plays one provider's turn, and states its figures and goals.

readonly four_paths=(--paths '1gbit,1gbit,1gbit,1gbit')
readonly one_path=(--paths 1gbit)
readonly long_path=(--paths 1gbit --delay 3ms)
readonly sixteen_streams=(stream host1 host2 --senders 16 --size 128KiB --window 512KiB)
# MB/s in 1 Gb/s, headers included.
readonly gigabit=125

# each_network FUNCTION: calls FUNCTION NAME TITLE PROVIDERS TURN [ARGUMENT]... for each.
each_network() {
  local all='uet tcp rxd' loss
  "$1" four-paths '4 paths of 1 Gb/s' "$all" fill_four_paths
  "$1" slow-path '3 paths of 1 Gb/s and one of 250 Mb/s' "$all" avoid_slow_path
  # The others keep to one path in each direction, and either never notice or never finish.
  "$1" dead-path/start 'One path in 4 dead from the start' uet start_with_dead_path
  "$1" dead-path/midway 'One path in 4 dies midway' uet lose_path
  "$1" cut 'Every path cut for 50 ms' "$all" survive_cut
  "$1" lossy-ping-pong '1% loss, 64 B ping-pong' "$all" ping_through_loss
  "$1" incast '16 senders into 2 Gb/s, 256 KB queue' "$all" incast
  "$1" incast/rccc 'The same incast, RCCC alone' uet incast_on_credit
  "$1" incast/trimming '16 senders into 1 Gb/s, trimming switch' uet incast_with_trimming
  for loss in 0 0.1 1; do
    "$1" "distance/loss-$loss" "600 km, 1 Gb/s, $loss% loss" "$all" fill_long_path "$loss"
  done
  "$1" first-exchange '600 km, first 512 KiB exchange' "$all" meet_distant_peer
  "$1" route-change 'The route grows from 200 m to 600 km' "$all" lengthen_route
  "$1" beside-bulk/same-endpoints '64 B ping-pong beside a stream, same endpoints' "$all" ping_beside_bulk ''
  "$1" beside-bulk/other-endpoints '64 B ping-pong beside a stream, other endpoints' "$all" ping_beside_bulk /ping
  "$1" second-flow/same-receiver 'A second flow, to the same receiver' "$all" share_with_second_flow host2
  "$1" second-flow/other-receiver 'A second flow, to another receiver' "$all" share_with_second_flow host2/second
  "$1" cubic 'One bottleneck shared with CUBIC' "$all" share_with_cubic
  "$1" small-buffers '8 senders, 208 KiB receive buffers' uet fill_small_buffers
}

percent() { calculate "100 * $1 / ($2)"; }

fill_four_paths() {
  measure "${four_paths[@]}" -- --skip 200ms stream host1 host2 --for 1s
  figure MB/s "$(value flow1.MB_per_s)" 'at least 3.4x tcp' 'uet >= 3.4 * tcp'
}

avoid_slow_path() {
  measure --paths 1gbit,1gbit,1gbit,250mbit -- --skip 200ms stream host1 host2 --for 1s
  figure '% of their sum' "$(percent "$(value flow1.MB_per_s)" "3.25 * $gigabit")" 'at least 85' 'uet >= 85'
}

# live_paths_figures RATE
live_paths_figures() {
  figure '% of the live ones' "$(percent "$1" "3 * $gigabit")" 'at least 85, no error' 'uet >= 85'
  figure 'longest stall, ms' "$(value flow1.longest_stall_ms)"
}

start_with_dead_path() {
  prepare='lab cut 2' measure "${four_paths[@]}" -- --cold stream host1 host2 --for 1s
  live_paths_figures "$(value flow1.MB_per_s)"
}

lose_path() {
  measure "${four_paths[@]}" -- --at 300ms 'lab cut 2' stream host1 host2 --for 1.2s
  live_paths_figures "$(timeline "print rate(1, $(value command1.end_ms), 1200)")"
}

survive_cut() {
  measure "${four_paths[@]}" -- --skip 200ms --at 200ms 'lab cut all 50ms && sleep 0.5' stream host1 host2
  figure 'longest stall, ms' "$(value flow1.longest_stall_ms)" 'at most 80' 'uet <= 80'
}

# latency_figures FLOW GOAL CONDITION
latency_figures() {
  figure 'half round trip, p50, µs' "$(value "$1.p50_us")"
  figure 'p99, µs' "$(value "$1.p99_us")" "$2" "$3"
}

ping_through_loss() {
  measure "${four_paths[@]}" --loss 1 -- pingpong host1 host2 --messages 10000 --for 3s
  latency_figures flow1 'at most 0.4x rxd' 'uet <= 0.4 * rxd'
}

incast() {
  measure --paths 2gbit --queue 256kb -- "${sixteen_streams[@]}" --bytes 16MiB
  figure '% of the link' "$(percent "$(value streams.MB_per_s)" "2 * $gigabit")" 'at least 92' 'uet >= 92'
  local first
  first=$(value streams.first_finish_ms)
  figure 'the same, until the first finish' "$(percent "$(timeline "print rate_of_all(0, $first)")" "2 * $gigabit")"
  figure 'first finish / last' "$(calculate "$first / $(value streams.last_finish_ms)")" 'at least 0.85' 'uet >= 0.85'
}

incast_on_credit() {
  FI_UET_CONGESTION=rccc incast
  figure 'waits for credit' "$(value sender.credit_waits)" some 'uet > 0'
}

# The link is slower because uet-switch needs much of a core for 2 Gb/s.
incast_with_trimming() {
  measure "${one_path[@]}" --trim -- --cold "${sixteen_streams[@]}" --bytes 8MiB
  figure '% of the link' "$(percent "$(value streams.MB_per_s)" $gigabit)"
  local trims
  trims=$(path_figure trimmed)
  figure 'packets trimmed' "$trims" some 'uet > 0'
  figure 'of those, opening packets' "$(path_figure trimmed_syn)" some 'uet > 0'
  figure 'not resent on a NACK' $((trims - $(value sender.lost_by_trim))) none 'uet == 0'
  figure 'packets resent on a timeout' "$(value sender.lost_by_timeout)" none 'uet == 0'
}

# fill_long_path LOSS
fill_long_path() {
  measure "${long_path[@]}" --loss "$1" -- --skip 500ms stream host1 host2 --for 1.5s
  figure MB/s "$(value flow1.MB_per_s)" 'at least 0.95x tcp with BBR' 'uet >= 0.95 * tcp'
}

meet_distant_peer() {
  measure "${long_path[@]}" -- --cold pingpong host1 host2 --size 512KiB --messages 1
  figure 'half round trip, ms' "$(calculate "$(value flow1.first_us) / 1000")" 'at most 0.5x tcp' 'uet <= 0.5 * tcp'
}

lengthen_route() {
  measure "${one_path[@]}" --delay 1us -- --at 300ms 'lab delay 3ms' stream host1 host2 --for 1.5s
  local change
  change=$(value command1.end_ms)
  figure 'ms until 100 ms at 90% of the link begin' \
    "$(timeline "print time_to_reach(1, 0.9 * $gigabit, $change, 100)")" 'at most 500' 'uet <= 500'
  figure '% of the link from 0.5 s on' "$(percent "$(timeline "print rate(1, $change + 500, 1500)")" $gigabit)" \
    'at least 90' 'uet >= 90'
}

# ping_beside_bulk ENDPOINT_SUFFIX
ping_beside_bulk() {
  measure "${one_path[@]}" -- --skip 200ms stream host1 host2 --size 1MiB --window 4MiB --for 1.5s \
    pingpong "host1$1" "host2$1" --gap 500us --for 1.5s
  latency_figures flow2 'at most 0.5x tcp' 'uet <= 0.5 * tcp'
  figure "the stream's MB/s" "$(value flow1.MB_per_s)"
}

# share_with_second_flow RECEIVER: a sparse ping-pong between two more endpoints finds the loaded round trip.
share_with_second_flow() {
  local stream=(--size 16KiB --window 2MiB) fair=('40 to 60' 'uet >= 40 && uet <= 60') round_trip settled end
  measure "${one_path[@]}" -- stream host1 host2 "${stream[@]}" --for 1.3s \
    stream host1/second "$1" "${stream[@]}" --start 300ms --for 600ms \
    pingpong host1/probe host2/probe --gap 2ms --start 300ms --for 600ms
  round_trip=$(calculate "$(value flow3.p50_us) / 500")
  settled=$(calculate "300 + 20 * $round_trip")
  # A shorter span would hold too few messages.
  end=$(calculate "$settled + ($round_trip > 1 ? 20 * $round_trip : 20)")
  figure 'loaded round trip, ms' "$round_trip"
  figure 'its share after 20 of those, %' "$(timeline "print share(2, 1, $settled, $end)")" "${fair[@]}"
  figure 'its share from then on, %' "$(timeline "print share(2, 1, $settled, 900)")" "${fair[@]}"
  figure 'round trips from its end until the first has 80% of the link' "$(timeline "
    time = time_to_reach(1, 0.8 * $gigabit, $(value flow2.finish_ms), 10)
    print time == \"inf\" ? time : time / $round_trip")" 'at most 20' 'uet <= 20'
}

share_with_cubic() {
  measure "${one_path[@]}" -- stream host1 host2 --for 2s stream host1 host2/cubic --socket cubic --for 2s
  figure 'share beside it, %' "$(timeline 'print share(1, 2, 500, 2000)')" '20 to 80' 'uet >= 20 && uet <= 80'
  figure 'both, % of the link' "$(percent "$(timeline 'print rate_of_all(500, 2000)')" $gigabit)"
}

# On a plain cable, nothing but the receiver limits the senders.
fill_small_buffers() {
  local buffer rates=()
  for buffer in 4MiB 208KiB; do
    measure -- --receive-buffer "$buffer" --skip 100ms stream host1 host2 --senders 8 --window 4MiB --for 600ms
    rates+=("$(value streams.MB_per_s)")
    figure "MB/s with $buffer" "${rates[-1]}"
  done
  figure ratio "$(calculate "${rates[1]} / ${rates[0]}")" 'at least 0.8' 'uet >= 0.8'
}
