#include "sim/results.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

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
  std::ostringstream text;
  text << std::fixed << std::setprecision(1);
  text << "flows       " << results.finishes.size() << " of " << results.flows.size() << " finished in "
       << in_us(results.elapsed) << " us\n";
  if (!results.finishes.empty()) {
    text << "completion  first " << in_us(results.first()) << " us, median " << in_us(results.median()) << " us, last "
         << in_us(results.last()) << " us\n";
  }
  if (results.complete()) {
    text << "ideal       " << in_us(results.ideal) << " us, ratio " << std::setprecision(3) << results.ratio() << '\n';
  }
  const PortCounters& ports = results.ports;
  const Counters& hosts = results.hosts;
  text << "goodput     " << std::setprecision(3) << results.goodput() / 1e9 << " Gb/s\n"
       << "switches    " << ports.trimmed << " trims, " << ports.dropped << " drops, " << ports.marked << " marks, "
       << ports.lost << " lost by chance, " << ports.cut << " lost on cut links\n"
       << "hosts       " << hosts.tx_packets << " packets, " << hosts.retransmits << " resends, "
       << hosts.lost_by_timeout << " timeouts, " << hosts.rx_duplicates << " duplicates, " << hosts.credit_waits
       << " credit waits, " << results.socket_drops << " socket drops\n";
  return out << text.str();
}

}  // namespace uet::sim
