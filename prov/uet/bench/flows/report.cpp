#include "bench/flows/report.hpp"

#include <set>
#include <span>

namespace uet::bench::flows {
namespace {

using Arrivals = std::span<const Arrival>;

double in_ms(Duration time) noexcept { return std::chrono::duration<double, std::milli>{time}.count(); }
double in_us(Duration time) noexcept { return std::chrono::duration<double, std::micro>{time}.count(); }

/// Those after the start, up to and with the end.
Arrivals within(Arrivals arrivals, Period period) {
  const auto first = std::ranges::upper_bound(arrivals, period.start, {}, &Arrival::time);
  return {first, std::ranges::upper_bound(first, arrivals.end(), period.end, {}, &Arrival::time)};
}

double megabytes_per_second(const Flow& flow, Arrivals arrivals, Period period) {
  if (period.end <= period.start) return 0;
  return static_cast<double>(within(arrivals, period).size() * flow.message_size) / in_us(period.end - period.start);
}

/// A timed stream counts until it stops sending, and not while its window drains.
Period measured_period(const Flow& flow, Arrivals arrivals, Duration skip) {
  const Duration finish = arrivals.back().time;
  return {std::max(flow.start, skip), flow.length ? std::min(finish, flow.start + *flow.length) : finish};
}

/// A stall that outlasts the period counts whole.
Duration longest_stall(Arrivals arrivals, Period period) {
  Duration longest{};
  Duration previous = period.start;
  for (const Arrival& arrival : within(arrivals, {period.start, Duration::max()})) {
    if (previous >= period.end) break;
    longest = std::max(longest, arrival.time - previous);
    previous = arrival.time;
  }
  return longest;
}

void print_stream(std::ostream& out, const std::string& name, const Flow& flow, Arrivals arrivals, Duration skip) {
  const Period period = measured_period(flow, arrivals, skip);
  out << name << ".bytes " << arrivals.size() * flow.message_size << '\n'
      << name << ".MB_per_s " << megabytes_per_second(flow, arrivals, period) << '\n'
      << name << ".longest_stall_ms " << in_ms(longest_stall(arrivals, period)) << '\n'
      << name << ".finish_ms " << in_ms(arrivals.back().time) << '\n';
}

void print_ping_pong(std::ostream& out, const std::string& name, Arrivals arrivals, Duration skip) {
  out << name << ".exchanges " << arrivals.size() << '\n'
      << name << ".first_us " << in_us(arrivals.front().round_trip) / 2 << '\n';
  std::vector<Duration> round_trips;
  for (const Arrival& arrival : within(arrivals.subspan(1), {skip, Duration::max()}))
    round_trips.push_back(arrival.round_trip);
  if (round_trips.empty()) return;
  std::ranges::sort(round_trips);
  for (const auto& [label, per_mille] :
       {std::pair{"p50", 500}, {"p90", 900}, {"p99", 990}, {"p99.9", 999}, {"max", 1000}}) {
    const std::size_t rank = (round_trips.size() * per_mille + 999) / 1000;
    out << name << '.' << label << "_us " << in_us(round_trips[rank - 1]) / 2 << '\n';
  }
}

void print_all_streams(std::ostream& out, const Plan& plan, const Results& results, Duration skip) {
  std::vector<std::size_t> streams;
  std::set<Duration> finishes;
  Period whole{Duration::max(), Duration::min()};
  for (std::size_t index = 0; index < plan.flows.size(); ++index) {
    if (plan.flows[index].is_ping_pong) continue;
    const Period period = measured_period(plan.flows[index], results.arrivals[index], skip);
    whole = {std::min(whole.start, period.start), std::max(whole.end, period.end)};
    finishes.insert(results.arrivals[index].back().time);
    streams.push_back(index);
  }
  if (streams.empty()) return;
  std::uint64_t bytes = 0;
  double rate = 0;
  for (const std::size_t index : streams) {
    bytes += results.arrivals[index].size() * plan.flows[index].message_size;
    rate += megabytes_per_second(plan.flows[index], results.arrivals[index], whole);
  }
  out << "streams.bytes " << bytes << "\nstreams.MB_per_s " << rate << "\nstreams.first_finish_ms "
      << in_ms(*finishes.begin()) << "\nstreams.last_finish_ms " << in_ms(*finishes.rbegin()) << '\n';
}

}  // namespace

void print_figures(std::ostream& out, const Plan& plan, const Results& results, Duration skip) {
  if (!results.provider.empty()) out << "provider " << results.provider << '\n';
  out << "least_cpu_percent " << 100 * results.least_cpu_share << '\n';
  for (std::size_t index = 0; index < plan.flows.size(); ++index) {
    const Flow& flow = plan.flows[index];
    const std::string name = "flow" + std::to_string(index + 1);
    flow.is_ping_pong ? print_ping_pong(out, name, results.arrivals[index], skip)
                      : print_stream(out, name, flow, results.arrivals[index], skip);
  }
  print_all_streams(out, plan, results, skip);
  for (std::size_t index = 0; index < results.commands.size(); ++index) {
    out << "command" << index + 1 << ".start_ms " << in_ms(results.commands[index].start) << '\n'
        << "command" << index + 1 << ".end_ms " << in_ms(results.commands[index].end) << '\n';
  }
}

void print_counters(std::ostream& out, const Plan& plan, const Results& results) {
  for (const Side side : kSides) {
    Counters sums;
    for (const auto& entry : results.counters) {
      const auto is_here = [&](const Flow& flow) {
        return !flow.socket_congestion && flow.endpoints[side] == entry.first;
      };
      if (std::ranges::none_of(plan.flows, is_here)) continue;
      for (const auto& [name, value] : entry.second) sums[name] += value;
    }
    for (const auto& [name, sum] : sums)
      out << (side == kSender ? "sender." : "receiver.") << name << ' ' << sum << '\n';
  }
}

void print_timeline(std::ostream& out, const Plan& plan, const Results& results, Duration step) {
  Duration end{};
  for (const auto& arrivals : results.arrivals) end = std::max(end, arrivals.back().time);
  for (Duration start{}; start < end; start += step) {
    out << "timeline " << in_ms(start);
    for (std::size_t index = 0; index < plan.flows.size(); ++index) {
      out << ' ' << megabytes_per_second(plan.flows[index], results.arrivals[index], {start, start + step});
    }
    out << '\n';
  }
}

}  // namespace uet::bench::flows
