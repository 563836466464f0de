#include "sim/network.hpp"

#include "sim/trace.hpp"

namespace uet::sim {

void Network::send(Packet packet) {
  ++tally_.sent;
  Treatment treatment = rule_ ? rule_(packet) : Treatment{};
  const bool dropped = treatment.drop || chance(options_.loss, random());
  if (trace_ != nullptr) *trace_ << (now() - kStart) / 1us << " us " << packet << (dropped ? " LOST\n" : "\n");
  if (dropped) {
    ++tally_.dropped;
    return;
  }
  if (packet.traffic_class == net::TrafficClass::kData && chance(options_.trimming, random())) {
    treatment.trim = net::Trim::kInFabric;
  }
  if (treatment.trim != net::Trim::kNone) {
    ++tally_.trimmed;
    packet.trim_at(treatment.trim);
  }
  const auto up_to = [&](Duration most) { return Duration{random()() % (most.count() + 1)}; };
  packet.marked = treatment.mark || chance(options_.marking, random());
  const Time arrival =
      now() + options_.delay + path_of(packet) * options_.path_skew + up_to(options_.jitter) + treatment.delay;
  if (!under_way_.empty() && arrival < under_way_.rbegin()->first) ++tally_.reordered;

  if (chance(options_.duplication, random())) treatment.duplicate = up_to(chance(0.1, random()) ? 5s : 200us);
  if (treatment.duplicate) {
    ++tally_.duplicated;
    under_way_.emplace(arrival + *treatment.duplicate, packet);
  }
  under_way_.emplace(arrival, std::move(packet));
}

void Network::move_packets() {
  while (transit_deadline() <= now()) deliver(std::move(under_way_.extract(under_way_.begin()).mapped()));
}

}  // namespace uet::sim
