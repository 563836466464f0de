#include "sim/tools/svg_report.hpp"

#include <format>
#include <sstream>

#include "tools/common/chart.hpp"

namespace uet::sim {
namespace {

/// Between two samples a flow may get no packet at all, so rates are taken over longer steps.
constexpr std::size_t kRateSteps = 100;

double in_kib(std::size_t bytes) { return static_cast<double>(bytes) / kKiB; }

class Plots {
 public:
  Plots(const Scenario& scenario, const Results& results) : scenario_{scenario}, results_{results} {}

  void draw(std::ostream& out) const {
    draw_charts(out, heading(), unit_ == 1ms ? "Time (ms)" : "Time (µs)", x(results_.elapsed),
                {windows(), rates(), queues(), completions()});
  }

 private:
  double x(Duration time) const { return in_us(time) / in_us(unit_); }

  Series sampled(std::string name, auto value) const {
    Series series{std::move(name)};
    for (const Sample& sample : results_.samples) series.points.push_back({x(sample.time), in_kib(value(sample))});
    return series;
  }
  Series level(std::string name, std::size_t bytes) const {
    return {std::move(name), {{0, in_kib(bytes)}, {x(results_.elapsed), in_kib(bytes)}}, true};
  }
  std::string name_of(std::size_t watched) const {
    const Flow& flow = results_.flows[results_.watched[watched]];
    return "host " + std::to_string(flow.from) + " to " + std::to_string(flow.to);
  }
  std::string selection() const {
    if (results_.watched.size() == results_.flows.size()) return "";
    return ", for " + std::to_string(results_.watched.size()) + " of the flows";
  }

  std::string heading() const {
    const std::string pace = results_.complete() ? std::format(" in {:.3f} times the ideal", results_.ratio()) : "";
    return std::format("{} of {} flows finished{}: {} trims, {} drops, {} marks, {} resends", results_.finishes.size(),
                       results_.flows.size(), pace, results_.ports.trimmed, results_.ports.dropped,
                       results_.ports.marked, results_.hosts.retransmits);
  }

  Chart windows() const {
    Chart chart{"Congestion window (KiB)" + selection()};
    for (std::size_t i = 0; i < results_.watched.size(); ++i) {
      Series series = sampled(name_of(i), [&](const Sample& sample) { return sample.flows[i].congestion.window; });
      std::erase_if(series.points, [](const Point& point) { return point.y == 0; });
      chart.series.push_back(std::move(series));
    }
    return chart;
  }

  Chart rates() const {
    Chart chart{"Rate at the receiver (Gb/s)" + selection()};
    const std::vector<Sample>& samples = results_.samples;
    const std::size_t step = samples.size() / kRateSteps + 1;
    for (std::size_t i = 0; i < results_.watched.size(); ++i) {
      Series& series = chart.series.emplace_back(Series{name_of(i)});
      for (std::size_t end = step; end < samples.size(); end += step) {
        const Sample& first = samples[end - step];
        const Sample& last = samples[end];
        if (last.time == first.time) continue;
        const auto bytes = static_cast<double>(last.flows[i].arrived_bytes - first.flows[i].arrived_bytes);
        series.points.push_back({x((first.time + last.time) / 2), 8e-9 * bytes / in_seconds(last.time - first.time)});
      }
    }
    return chart;
  }

  Chart queues() const {
    Chart chart{"Longest data queue (KiB)",
                {sampled("last hop", std::mem_fn(&Sample::last_hop_queue)),
                 sampled("between switches", std::mem_fn(&Sample::fabric_queue)),
                 sampled("in a NIC", std::mem_fn(&Sample::nic_queue))}};
    const auto in_switch = [](const Sample& sample) { return std::max(sample.last_hop_queue, sample.fabric_queue); };
    const std::size_t longest = in_switch(std::ranges::max(results_.samples, {}, in_switch));
    // A limit far above the queues would flatten them.
    const std::size_t limit = scenario_.topology.switch_port().queue;
    if (longest >= limit / 4) chart.series.push_back(level("switch's limit", limit));
    return chart;
  }

  Chart completions() const {
    Series finished{"finished", {{0, 0}}};
    for (const Duration finish : results_.finishes) {
      const double before = finished.points.back().y;
      finished.points.insert(finished.points.end(), {{x(finish), before}, {x(finish), before + 1}});
    }
    Chart chart{"Completion times (flows)", {finished}};
    const double ideal = x(std::min(results_.ideal, results_.elapsed));
    if (results_.complete())
      chart.series.push_back({"ideal last", {{ideal, 0}, {ideal, finished.points.back().y}}, true});
    return chart;
  }

  const Scenario& scenario_;
  const Results& results_;
  Duration unit_ = results_.elapsed < 10ms ? Duration{1us} : 1ms;
};

}  // namespace

void write_svg(std::ostream& out, const Scenario& scenario, const Results& results) {
  Plots{scenario, results}.draw(out);
}

}  // namespace uet::sim
