#include "sim/fabric.hpp"

#include <stdexcept>

#include "util/hash.hpp"

namespace uet::sim {

Fabric::Fabric(std::size_t hosts, std::uint64_t seed) : hosts_{hosts}, random_{seed} {
  for (std::size_t host = 0; host < hosts; ++host) nodes_.push_back({"host" + std::to_string(host), {host, host + 1}});
}

Fabric::NodeId Fabric::add_switch(std::string name, HostRange below) {
  nodes_.push_back({std::move(name), below});
  return nodes_.size() - 1;
}

void Fabric::add_link(NodeId from, NodeId to, const PortSettings& settings, std::string label) {
  Node& node = nodes_[from];
  // Of two nodes above the same hosts, the later one is the higher.
  if (to < from && node.below.contains(nodes_[to].below)) {
    if (node.down.empty() || nodes_[links_[node.down.back()[0]].to].below != nodes_[to].below) node.down.emplace_back();
    node.down.back().push_back(links_.size());
  } else {
    node.up.push_back(links_.size());
  }
  links_.push_back({from, to, std::move(label), {settings, random_}});
}

const std::vector<Fabric::LinkId>& Fabric::routes(NodeId node, std::size_t destination) const noexcept {
  const Node& at = nodes_[node];
  if (is_host(node) || !at.below.contains(destination)) return at.up;
  return at.down[(destination - at.below.first) * at.down.size() / (at.below.end - at.below.first)];
}

PortCounters Fabric::totals() const noexcept {
  PortCounters sum;
  for (const Link& link : links_) sum += link.port.counters();
  return sum;
}

std::vector<Fabric::LinkId> Fabric::select(const std::string& name) const {
  if (const auto alias = aliases_.find(name); alias != aliases_.end()) return select(alias->second);
  const std::size_t separator = name.find_first_of("-:");
  const std::string first = name.substr(0, separator);
  const std::string second = separator == std::string::npos ? "" : name.substr(separator + 1);
  const auto matches = [&](const Link& link) {
    const std::string& from = nodes_[link.from].name;
    const std::string& to = nodes_[link.to].name;
    if (name == "all") return !link.label.empty() || (!is_host(link.from) && !is_host(link.to));
    if (!name.empty() && (name == link.label || name == from || name == to)) return true;
    if (separator == std::string::npos) return false;
    return (from == first && to == second) || (name[separator] == '-' && from == second && to == first);
  };
  std::vector<LinkId> found;
  for (LinkId link = 0; link < links_.size(); ++link) {
    if (matches(links_[link])) found.push_back(link);
  }
  if (found.empty()) throw std::invalid_argument{"this fabric has no links called '" + name + "'"};
  return found;
}

void Fabric::degrade(const std::string& links, double factor) {
  for (const LinkId link : select(links)) links_[link].port.scale(factor);
}

void Fabric::apply(const Change& change, Time now) {
  for (const LinkId link : select(change.links)) {
    Port& port = links_[link].port;
    switch (change.kind) {
      case Change::Kind::kCut:
        port.cut_until(change.time ? now + *change.time : kNever);
        break;
      case Change::Kind::kHeal:
        port.cut_until(now);
        break;
      case Change::Kind::kDelay:
        port.set_delay(change.time.value_or(0ns));
        break;
    }
  }
}

void Fabric::inject(NodeId node, FramePtr frame, Time now) {
  const std::vector<LinkId>& ways = routes(node, frame->destination);
  // Each switch hashes in its own way, or the choice at one tier would decide that at the next.
  const LinkId link = ways[ways.size() == 1 ? 0 : hash_words(frame->flow_hash, node, hash_salt_) % ways.size()];
  Port& port = links_[link].port;
  port.enqueue(std::move(frame), now);
  agenda_.set(link, port.deadline());
}

void Fabric::advance(Time now, const std::function<void(FramePtr, LinkId)>& deliver) {
  while (deadline() <= now) {
    const Agenda::Entry due = agenda_.first();
    Link& link = links_[due.number];
    FramePtr frame = link.port.advance(due.time);
    agenda_.set(due.number, link.port.deadline());
    if (frame) is_host(link.to) ? deliver(std::move(frame), due.number) : inject(link.to, std::move(frame), due.time);
  }
}

}  // namespace uet::sim
