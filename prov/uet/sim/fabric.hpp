#pragma once

#include <functional>
#include <map>

#include "sim/agenda.hpp"
#include "sim/change.hpp"
#include "sim/port.hpp"

namespace uet::sim {

/// The hosts with numbers from `first` up to `end`.
struct HostRange {
  friend auto operator<=>(const HostRange&, const HostRange&) = default;  // NOLINT(modernize-use-nullptr)
  bool contains(std::size_t host) const noexcept { return host >= first && host < end; }
  bool contains(const HostRange& other) const noexcept { return other.first >= first && other.end <= end; }

  std::size_t first = 0;
  std::size_t end = 0;
};

/// The switch model: hosts and store-and-forward switches, joined by ports. It makes no system call and reads no
/// clock. A frame goes down if its destination is below the switch and up if not, and a hash picks among equal ways.
class Fabric {
 public:
  using NodeId = std::size_t;
  using LinkId = std::size_t;

  struct Node {
    std::string name;
    HostRange below;
    /// The links towards each of some equal parts of `below`.
    std::vector<std::vector<LinkId>> down;
    std::vector<LinkId> up;
  };
  /// One direction of a cable.
  struct Link {
    NodeId from;
    NodeId to;
    std::string label;  ///< Parallel links have one, since their ends do not tell them apart.
    Port port;
  };

  /// The first nodes are the hosts.
  Fabric(std::size_t hosts, std::uint64_t seed);
  Fabric(const Fabric&) = delete;
  Fabric& operator=(const Fabric&) = delete;

  NodeId add_switch(std::string name, HostRange below);
  /// The links down from a switch must be added in the order of their hosts.
  void add_link(NodeId from, NodeId to, const PortSettings& settings, std::string label = {});
  static std::string path_label(std::size_t index) { return "path" + std::to_string(index + 1); }
  void rename(NodeId node, std::string name) { nodes_[node].name = std::move(name); }
  void add_alias(const std::string& alias, std::string links) { aliases_[alias] = std::move(links); }

  std::size_t hosts() const noexcept { return hosts_; }
  bool is_host(NodeId node) const noexcept { return node < hosts_; }
  const std::vector<Node>& nodes() const noexcept { return nodes_; }
  const std::vector<Link>& links() const noexcept { return links_; }
  /// The equal ways on from `node`.
  const std::vector<LinkId>& routes(NodeId node, std::size_t destination) const noexcept;
  PortCounters totals() const noexcept;

  /// The links that `name` stands for: those of a NODE, those between NODE-NODE, those from NODE:NODE, those with that
  /// label or alias, or "all" but the hosts' own. Throws std::invalid_argument if there are none.
  std::vector<LinkId> select(const std::string& name) const;
  void degrade(const std::string& links, double factor);
  void apply(const Change& change, Time now);

  /// Time must not go back, and `advance` must have been called for all of it before `now`.
  void inject(NodeId node, FramePtr frame, Time now);
  Time deadline() const noexcept { return agenda_.first().time; }
  /// Does what was due by `now`, each thing at its own time, and hands over the frames that reach their hosts.
  void advance(Time now, const std::function<void(FramePtr, LinkId)>& deliver);

 private:
  std::size_t hosts_;
  Random random_;
  std::uint64_t hash_salt_ = random_();
  std::vector<Node> nodes_;
  std::vector<Link> links_;
  std::map<std::string, std::string> aliases_;
  Agenda agenda_;
};

}  // namespace uet::sim
