#pragma once

#include "sim/scenario.hpp"
#include "sim/world.hpp"

namespace uet::sim {

/// Hosts on a fabric, and the application that sends a scenario's flows between them.
class Cluster final : public World {
 public:
  explicit Cluster(const Scenario& scenario);

  const Topology& topology() const noexcept { return topology_; }
  Fabric& fabric() const noexcept { return *fabric_; }
  const std::vector<FlowResult>& flows() const noexcept { return flows_; }
  /// Whether every flow has finished or failed.
  bool done() const noexcept { return ended_ == flows_.size(); }

  void start(std::size_t flow) { post_messages(flow); }
  void send(Packet packet) override;

 private:
  struct Carried;
  struct Posting {
    std::uint64_t posted_bytes = 0;
    std::size_t outstanding = 0;
    bool failed = false;
  };

  Time transit_deadline() const noexcept override { return fabric_->deadline(); }
  void move_packets() override;
  void after_poll(Host& host) override;

  void arrive(Carried& frame);
  void post_messages(std::size_t flow);
  std::size_t key_of(std::size_t from, std::size_t to) const noexcept { return from * fabric_->hosts() + to; }

  Topology topology_;
  Load load_;
  std::unique_ptr<Fabric> fabric_;
  std::vector<FlowResult> flows_;
  std::vector<Posting> postings_;
  HashMap<std::size_t, FlowResult*> by_ends_;
  std::size_t ended_ = 0;
  /// Every message is sent from this memory and received into it.
  ses::Storage filler_;
};

}  // namespace uet::sim
