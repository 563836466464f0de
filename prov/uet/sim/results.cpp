#include "sim/results.hpp"

#include <algorithm>
#include <ostream>

namespace uet::sim {

double Results::goodput(Duration from, Duration to) const noexcept {
  const auto nearest = [&](Duration time) {
    return std::ranges::min_element(samples, {}, [&](const Sample& sample) { return abs(sample.time - time); });
  };
  const auto first = nearest(from);
  const auto second = nearest(to);
  if (first >= second) return 0;
  return 8 * static_cast<double>(second->delivered_bytes - first->delivered_bytes) /
         in_seconds(second->time - first->time);
}

std::ostream& operator<<(std::ostream& out, const Results& results) {
  std::println(out, "flows       {} of {} finished in {:.1f} us", results.finishes.size(), results.flows.size(),
               in_us(results.elapsed));
  if (!results.finishes.empty()) {
    std::println(out, "completion  first {:.1f} us, median {:.1f} us, last {:.1f} us", in_us(results.first()),
                 in_us(results.median()), in_us(results.last()));
  }
  if (results.complete())
    std::println(out, "ideal       {:.1f} us, ratio {:.3f}", in_us(results.ideal), results.ratio());
  const PortCounters& ports = results.ports;
  const Counters& hosts = results.hosts;
  std::println(out, "goodput     {:.3f} Gb/s", results.goodput() / 1e9);
  std::println(out, "switches    {} trims, {} drops, {} marks, {} lost by chance, {} lost on cut links", ports.trimmed,
               ports.dropped, ports.marked, ports.lost, ports.cut);
  std::println(out, "hosts       {} packets, {} resends, {} timeouts, {} duplicates, {} credit waits, {} socket drops",
               hosts.tx_packets, hosts.retransmits, hosts.lost_by_timeout, hosts.rx_duplicates, hosts.credit_waits,
               results.socket_drops);
  return out;
}

}  // namespace uet::sim
