#include <nlohmann/json.hpp>

#include "tools/stat/diagnosis.hpp"
#include "tools/stat/exports.hpp"

namespace uet::stat {
namespace {

using Json = nlohmann::json;

Json json_of(const Values& values) {
  Json json;
  values.for_each([&](const Column& column, std::uint64_t value) { json[column.name] = value; });
  return json;
}

Json json_of(const Peer& peer, Depth depth) {
  Json json{{"address", peer.address}, {"note", note_on(peer)}, {"counters", json_of(peer.values)}};
  if (depth < Depth::kPaths) return json;
  Json& paths = json["paths"] = Json::array();
  for (const Path& path : peer.paths) {
    paths.push_back({{"entropy", path.entropy},
                     {"source_port", path.source_port},
                     {"note", note_on(path)},
                     {"counters", json_of(path.values)}});
  }
  return json;
}

Json json_of(const Survey& survey, const Job& job, const Endpoint& endpoint, Depth depth) {
  Json json{{"address", endpoint.address},
            {"interface", endpoint.interface},
            {"datapath", endpoint.datapath},
            {"age_ns", endpoint.values.empty() ? Json{} : Json(survey.age_of(endpoint).count())},
            {"note", note_on(survey, job, endpoint)},
            {"counters", json_of(endpoint.values)}};
  if (depth < Depth::kPeers) return json;
  Json& peers = json["peers"] = Json::array();
  for (const Peer& peer : endpoint.peers) peers.push_back(json_of(peer, depth));
  return json;
}

}  // namespace

std::string as_json(const Survey& survey, Depth depth) {
  Json jobs = Json::array();
  for (const Job& job : survey.jobs) {
    Json endpoints = Json::array();
    for (const Endpoint& endpoint : job.endpoints) endpoints.push_back(json_of(survey, job, endpoint, depth));
    jobs.push_back({{"pid", job.pid},
                    {"uid", job.uid},
                    {"command", job.command},
                    {"state", name_of(job.condition)},
                    {"endpoints", std::move(endpoints)}});
  }
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return Json{{"time", now.count()}, {"jobs", std::move(jobs)}}.dump() + '\n';
}

}  // namespace uet::stat
