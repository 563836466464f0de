#include "tools/doctor/prober.hpp"

#include <algorithm>

namespace uet::doctor {

Prober::Prober(Station& from, Station& to) : from_{from}, to_{to} {
  // One of the two is remote, so this is a round trip of the control channel.
  const Time start = std::chrono::steady_clock::now();
  from_.send({});
  to_.send({});
  patience_ = 50ms + std::min<Duration>(2 * (std::chrono::steady_clock::now() - start), 1s);
}

Prober::Outcomes Prober::run(const std::vector<Probe>& probes, unsigned attempts) {
  const std::size_t first_id = tallies_.size();
  std::vector<Probe> missing = probes;
  for (Probe& probe : missing) {
    probe.id = static_cast<std::uint32_t>(tallies_.size());
    tallies_.emplace_back();
  }
  for (; attempts > 0 && !missing.empty(); --attempts) {
    send_in_batches(missing);
    do {
      std::erase_if(missing, [&](const Probe& probe) { return tallies_[probe.id].arrived > 0; });
    } while (!missing.empty() && collect(patience_));
  }

  Outcomes outcomes;
  for (const Tally& tally : std::span{tallies_}.subspan(first_id)) {
    outcomes.push_back(tally.arrived > 0 ? std::optional{tally.traffic_class} : std::nullopt);
  }
  return outcomes;
}

Prober::Loss Prober::loss() {
  const auto count = [this] {
    Loss loss;
    for (const Tally& tally : tallies_) {
      if (tally.arrived == 0) continue;
      loss.sent += tally.sent;
      loss.lost += tally.sent - std::min(tally.arrived, tally.sent);
    }
    return loss;
  };
  // Some may only be late.
  while (count().lost > 0 && collect(4 * patience_)) continue;
  return count();
}

void Prober::send_in_batches(std::span<const Probe> probes) {
  while (!probes.empty()) {
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < std::min(probes.size(), kMostBatchProbes); ++count) {
      bytes += probes[count].size;
      if (bytes > kMostBatchBytes && count > 0) break;
      ++tallies_[probes[count].id].sent;
    }
    if (const int error = from_.send(probes.first(count))) send_error_ = error;
    probes = probes.subspan(count);
    // Waiting for the first of them keeps us from overrunning a slow link.
    collect(patience_ / 10);
  }
}

bool Prober::collect(Duration patience) {
  const std::vector<Arrival> arrivals = to_.collect(patience);
  for (const Arrival& arrival : arrivals) {
    if (arrival.id >= tallies_.size()) continue;
    ++tallies_[arrival.id].arrived;
    tallies_[arrival.id].traffic_class = static_cast<std::uint8_t>(arrival.traffic_class);
  }
  return !arrivals.empty();
}

}  // namespace uet::doctor
