#include "sim/tools/json_report.hpp"

#include <nlohmann/json.hpp>

namespace uet::sim {
namespace {

using Json = nlohmann::ordered_json;

Json fabric_json(const Topology& topology) {
  const PortSettings port = topology.switch_port();
  Json json;
  json["hosts"] = topology.hosts();
  json["rate_bps"] = topology.rate;
  json["round_trip_us"] = in_us(topology.round_trip());
  json["packet_bytes"] = topology.full_frame();
  json["queue_bytes"] = port.queue;
  json["ecn_bytes"] = port.ecn ? Json::array({port.ecn->from, port.ecn->to}) : Json{};
  json["trimming"] = topology.trimming;
  return json;
}

Json summary_json(const Results& results, const Cost& cost) {
  const bool any = !results.finishes.empty();
  Json json;
  json["flows"] = results.flows.size();
  json["finished"] = results.finishes.size();
  json["elapsed_us"] = in_us(results.elapsed);
  json["first_us"] = any ? Json(in_us(results.first())) : Json{};
  json["median_us"] = any ? Json(in_us(results.median())) : Json{};
  json["last_us"] = any ? Json(in_us(results.last())) : Json{};
  json["ideal_us"] = results.complete() ? Json(in_us(results.ideal)) : Json{};
  json["ratio"] = results.complete() ? Json(results.ratio()) : Json{};
  json["goodput_bps"] = results.goodput();
  json["trims"] = results.ports.trimmed;
  json["drops"] = results.ports.dropped;
  json["marks"] = results.ports.marked;
  json["lost"] = results.ports.lost;
  json["cut"] = results.ports.cut;
  json["socket_drops"] = results.socket_drops;
  json["resends"] = results.hosts.retransmits;
  json["timeouts"] = results.hosts.lost_by_timeout;
  json["wall_s"] = in_seconds(cost.wall_time);
  json["peak_memory_bytes"] = cost.peak_memory;
  return json;
}

Json flow_json(const FlowResult& flow) {
  Json json;
  json["from"] = flow.from;
  json["to"] = flow.to;
  json["bytes"] = flow.bytes;
  json["start_us"] = in_us(flow.start);
  json["finish_us"] = flow.finish ? Json(in_us(*flow.finish)) : Json{};
  json["wire_bytes"] = flow.wire_bytes;
  json["packets"] = flow.packets;
  json["resends"] = flow.resends;
  json["trims"] = flow.trims;
  json["marks"] = flow.marks;
  return json;
}

Json sample_json(const Sample& sample, const std::vector<std::size_t>& watched) {
  Json json;
  json["time_us"] = in_us(sample.time);
  json["delivered_bytes"] = sample.delivered_bytes;
  json["nic_queue"] = sample.nic_queue;
  json["fabric_queue"] = sample.fabric_queue;
  json["last_hop_queue"] = sample.last_hop_queue;
  for (std::size_t i = 0; i < watched.size(); ++i) {
    const cc::Snapshot& congestion = sample.flows[i].congestion;
    Json& flow = json["flows"][i];
    flow["flow"] = watched[i];
    flow["window"] = congestion.window;
    flow["in_flight"] = congestion.in_flight;
    flow["credit"] = congestion.credit;
    flow["rtt_us"] = in_us(congestion.rtt);
    flow["base_rtt_us"] = in_us(congestion.base_rtt);
    flow["arrived_bytes"] = sample.flows[i].arrived_bytes;
  }
  return json;
}

}  // namespace

void write_json(std::ostream& out, const Scenario& scenario, const Results& results, const Cost& cost) {
  Json json;
  json["seed"] = scenario.seed;
  json["fabric"] = fabric_json(scenario.topology);
  json["summary"] = summary_json(results, cost);
  for (const NamedCounter& counter : kNamedCounters) json["counters"][counter.name] = results.hosts.*counter.value;
  for (const FlowResult& flow : results.flows) json["flows"].push_back(flow_json(flow));
  for (const Sample& sample : results.samples) json["samples"].push_back(sample_json(sample, results.watched));
  out << json << '\n';
}

}  // namespace uet::sim
