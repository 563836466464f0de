#include "sim/scenario.hpp"

#include "sim/cluster.hpp"
#include "sim/ideal.hpp"

namespace uet::sim {
namespace {

constexpr std::size_t kMostWatched = 8;
constexpr std::size_t kMostSamples = 1024;

class Simulation {
 public:
  explicit Simulation(const Scenario& scenario) : cluster_{scenario}, time_limit_{scenario.time_limit} {
    for (const auto& [at, change] : scenario.changes) {
      fabric().select(change.links);  // A wrong name should not wait for its time to show.
      actions_.emplace(at, [this, what = change] { fabric().apply(what, cluster_.now()); });
    }
    const std::vector<FlowResult>& flows = cluster_.flows();
    for (std::size_t flow = 0; flow < flows.size(); ++flow) {
      actions_.emplace(flows[flow].start, [this, flow] { cluster_.start(flow); });
      total_bytes_ += static_cast<double>(flows[flow].bytes);
    }
    const std::size_t watched = std::min(flows.size(), kMostWatched);
    for (std::size_t i = 0; i < watched; ++i) results_.watched.push_back(i * flows.size() / watched);
  }

  Results run(const Progress& progress) && {
    for (Duration next_sample{}; !cluster_.done() && elapsed() < time_limit_;) {
      while (next_action() <= elapsed()) actions_.extract(actions_.begin()).mapped()();
      if (next_sample <= elapsed()) {
        thin_samples();
        take_sample();
        next_sample += interval_;
        if (progress) progress(elapsed(), static_cast<double>(results_.samples.back().delivered_bytes) / total_bytes_);
      }
      cluster_.run_until([&] { return cluster_.done(); },
                         std::min({next_sample, next_action(), time_limit_}) - elapsed());
    }
    take_sample();
    sum_up();
    return std::move(results_);
  }

 private:
  Fabric& fabric() const noexcept { return cluster_.fabric(); }
  Duration elapsed() const noexcept { return cluster_.now() - World::kStart; }
  Duration next_action() const noexcept { return actions_.empty() ? Duration::max() : actions_.begin()->first; }

  /// The length of the run is not known beforehand, so samples start dense and every other one goes when they fill up.
  void thin_samples() {
    std::vector<Sample>& samples = results_.samples;
    if (samples.size() < kMostSamples) return;
    for (std::size_t i = 1; i < kMostSamples / 2; ++i) samples[i] = std::move(samples[2 * i]);
    samples.resize(kMostSamples / 2);
    interval_ *= 2;
  }

  void take_sample() {
    Sample& sample = results_.samples.emplace_back(Sample{.time = elapsed()});
    for (std::size_t host = 0; host < fabric().hosts(); ++host) {
      sample.delivered_bytes += cluster_.host(host).counters().rx_placed_bytes;
    }
    for (const Fabric::Link& link : fabric().links()) {
      std::size_t& in_switch = fabric().is_host(link.to) ? sample.last_hop_queue : sample.fabric_queue;
      std::size_t& longest = fabric().is_host(link.from) ? sample.nic_queue : in_switch;
      longest = std::max(longest, link.port.queued_bytes());
    }
    for (const std::size_t number : results_.watched) {
      const FlowResult& flow = cluster_.flows()[number];
      const auto congestion = cluster_.host(flow.from).congestion_towards(cluster_.host(flow.to));
      sample.flows.push_back({congestion && !flow.finish ? *congestion : cc::Snapshot{}, flow.arrived_bytes});
    }
  }

  void sum_up() {
    results_.flows = cluster_.flows();
    for (const FlowResult& flow : results_.flows) {
      if (flow.finish) results_.finishes.push_back(*flow.finish);
    }
    std::ranges::sort(results_.finishes);
    results_.elapsed = elapsed();
    results_.ideal = ideal_completion(cluster_.topology(), fabric(), results_.flows);
    results_.ports = fabric().totals();
    for (std::size_t number = 0; number < fabric().hosts(); ++number) {
      const Host& host = cluster_.host(number);
      for (const NamedCounter& counter : kNamedCounters)
        results_.hosts.*counter.value += host.counters().*counter.value;
      results_.socket_drops += host.socket_drops();
    }
  }

  Cluster cluster_;
  Duration time_limit_;
  std::multimap<Duration, std::function<void()>> actions_;
  double total_bytes_ = 0;
  Duration interval_ = 1us;
  Results results_;
};

}  // namespace

Results simulate(const Scenario& scenario, const Progress& progress) { return Simulation{scenario}.run(progress); }

}  // namespace uet::sim
