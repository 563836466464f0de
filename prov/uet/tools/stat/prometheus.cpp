#include <iomanip>
#include <map>
#include <sstream>

#include "tools/stat/exports.hpp"

namespace uet::stat {
namespace {

/// The text is printable already, so only quotes and backslashes need escaping.
std::string label(const char* name, const std::string& text) {
  std::ostringstream out;
  out << name << '=' << std::quoted(text);
  return out.str();
}

std::string in_seconds(std::uint64_t nanoseconds) { return std::to_string(nanoseconds) + "e-9"; }

/// Keeps a metric's samples together, and each series once: a collector would refuse the whole text otherwise.
class Metrics {
 public:
  void add(const std::string& name, bool is_level, const std::string& labels, std::string value) {
    metrics_.try_emplace(name, Metric{is_level}).first->second.samples.emplace(labels, std::move(value));
  }

  void add(const std::string& prefix, const std::string& labels, const Values& values) {
    values.for_each([&](const Column& column, std::uint64_t value) {
      constexpr std::string_view kTimeSuffix = "_ns";
      const bool is_time = column.name.ends_with(kTimeSuffix);
      const std::string name =
          is_time ? column.name.substr(0, column.name.size() - kTimeSuffix.size()) + "_seconds" : column.name;
      add(prefix + name + (column.is_level ? "" : "_total"), column.is_level, labels,
          is_time ? in_seconds(value) : std::to_string(value));
    });
  }

  std::string text() const {
    std::ostringstream out;
    for (const auto& [name, metric] : metrics_) {
      out << "# HELP " << name << " See uet-stat(1) and fi_uet(7).\n";
      out << "# TYPE " << name << (metric.is_level ? " gauge\n" : " counter\n");
      for (const auto& [labels, value] : metric.samples) out << name << '{' << labels << "} " << value << '\n';
    }
    return out.str();
  }

 private:
  struct Metric {
    bool is_level;
    std::map<std::string, std::string> samples;
  };

  std::map<std::string, Metric> metrics_;
};

void add_peer(const Peer& peer, const std::string& of_endpoint, Depth depth, Metrics& metrics) {
  const std::string labels = of_endpoint + ',' + label("peer", peer.address);
  metrics.add("uet_peer_", labels, peer.values);
  if (depth < Depth::kPaths) return;
  for (const Path& path : peer.paths) {
    metrics.add("uet_path_", labels + ',' + label("source_port", std::to_string(path.source_port)), path.values);
  }
}

}  // namespace

std::string as_prometheus(const Survey& survey, Depth depth) {
  Metrics metrics;
  for (const Job& job : survey.jobs) {
    const std::string of_job = label("pid", std::to_string(job.pid)) + ',' + label("uid", std::to_string(job.uid)) +
                               ',' + label("command", job.command);
    metrics.add("uet_job_up", true, of_job, job.condition == Condition::kRunning ? "1" : "0");
    for (const Endpoint& endpoint : job.endpoints) {
      if (endpoint.values.empty()) continue;
      const std::string labels = of_job + ',' + label("address", endpoint.address) + ',' +
                                 label("interface", endpoint.interface) + ',' + label("datapath", endpoint.datapath);
      metrics.add("uet_endpoint_age_seconds", true, labels, in_seconds(survey.age_of(endpoint).count()));
      metrics.add("uet_endpoint_", labels, endpoint.values);
      if (depth < Depth::kPeers) continue;
      for (const Peer& peer : endpoint.peers) add_peer(peer, labels, depth, metrics);
    }
  }
  return metrics.text();
}

}  // namespace uet::stat
