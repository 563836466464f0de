# Reads what `uet-flows --timeline 1ms` prints. Times are in ms, rates in MB/s, and flows count from 1.

$1 == "timeline" {
  flows = NF - 2
  steps++
  for (column = 1; column <= flows; column++) total[column, steps] = total[column, steps - 1] + $(column + 2)
}

function total_by(flow, time) { return total[flow, time < steps ? int(time) : steps] }

function rate(flow, from, to) { return (total_by(flow, to) - total_by(flow, from)) / (int(to) - int(from)) }

function rate_of_all(from, to,    flow, sum) {
  for (flow = 1; flow <= flows; flow++) sum += rate(flow, from, to)
  return sum
}

# The percentage that `flow` has of what it and `other` get.
function share(flow, other, from, to,    both) {
  both = rate(flow, from, to) + rate(other, from, to)
  return both > 0 ? 100 * rate(flow, from, to) / both : 0
}

# How long after `from` the first span of that length begins in which the flow has the rate.
function time_to_reach(flow, wanted, from, span,    time) {
  for (time = int(from); time + span <= steps; time++) {
    if (rate(flow, time, time + span) >= wanted) return time - int(from)
  }
  return "inf"
}

function show(step,    time, flow, rates) {
  printf "%6s %6s  each flow\n", "ms", "MB/s"
  for (time = 0; time < steps; time += step) {
    rates = ""
    for (flow = 1; flow <= flows; flow++) rates = rates sprintf(" %4.0f", rate(flow, time, time + step))
    printf "%6d %6.0f %s\n", time, rate_of_all(time, time + step), rates
  }
}
