#include "sim/cluster.hpp"

namespace uet::sim {
namespace {

constexpr unsigned kReferenceEntropyCount = 64;

Topology with_ecn_decided(const Scenario& scenario) {
  Topology topology = scenario.topology;
  const bool credits = scenario.config.congestion.algorithm != cc::Algorithm::kNscc;
  if (!topology.ecn) topology.ecn = credits ? Ecn::kNotLastHop : Ecn::kOn;
  return topology;
}

core::Config host_config(const Scenario& scenario) {
  core::Config config = scenario.config;
  config.send_queue_size = std::max(config.send_queue_size, scenario.load.outstanding + 1);
  cc::Settings& congestion = config.congestion;
  congestion.trimming = scenario.topology.trimming;
  if (scenario.configured && congestion.link_rate == 0) congestion.link_rate = scenario.topology.rate;
  if (scenario.configured && congestion.base_rtt == 0ns) congestion.base_rtt = scenario.topology.round_trip();
  return config;
}

bool is_resend(const Packet& packet) noexcept {
  const auto header = wire::View<wire::PdcHeader>::parse(packet.bytes);
  return header && (*header)[wire::PdcHeader::kRetransmitted];
}

}  // namespace

struct Cluster::Carried : Frame {
  Packet packet;
  FlowResult* flow = nullptr;
};

Cluster::Cluster(const Scenario& scenario)
    : World{scenario.seed, scenario.topology.mtu},
      topology_{with_ecn_decided(scenario)},
      load_{scenario.load},
      fabric_{topology_.build(random()())} {
  std::uint64_t largest = 0;
  for (const Flow& flow : load_.flows(fabric_->hosts())) {
    flows_.push_back({flow});
    largest = std::max(largest, std::min<std::uint64_t>(flow.bytes, load_.message_size));
  }
  for (FlowResult& flow : flows_) by_ends_[key_of(flow.from, flow.to)] = &flow;
  postings_.resize(flows_.size());
  filler_ = ses::allocate_storage(largest);

  const unsigned entropy_count =
      scenario.entropy_count.value_or(scenario.sprays_each_packet ? kReferenceEntropyCount : Host::kEntropyCount);
  if (entropy_count < 2 || entropy_count > 256) throw std::invalid_argument{"a host has 2 to 256 entropy values"};
  const Host::Options options{.entropy_count = entropy_count,
                              .sprays_each_packet = scenario.sprays_each_packet,
                              .read_rate = scenario.read_rate,
                              // A CRC or a tag covers the payload, which must then be carried.
                              .filler = {filler_.get(), scenario.config.security.overhead() == 0 ? largest : 0}};
  const core::Config config = host_config(scenario);
  for (std::size_t count = 0; count < fabric_->hosts(); ++count) add_host(config, options);
}

void Cluster::post_messages(std::size_t flow) {
  const FlowResult& ends = flows_[flow];
  Posting& posting = postings_[flow];
  while (posting.posted_bytes < ends.bytes && posting.outstanding < load_.outstanding && !posting.failed) {
    const iovec piece{filler_.get(), std::min<std::uint64_t>(ends.bytes - posting.posted_bytes, load_.message_size)};
    host(ends.to).post(ses::ReceiveRequest{.buffers = {&piece, 1}, .tagged = true, .tag = flow});
    const bool accepted = host(ends.from).post({.to = host(ends.to).address(),
                                                .buffers = {&piece, 1},
                                                .tagged = true,
                                                .tag = flow,
                                                .cookie = {.context = &posting, .flags = flow},
                                                .completes = ses::Completes::kWhenDelivered});
    if (!accepted) throw std::logic_error{"the core refused a send although its queue has room"};
    posting.posted_bytes += piece.iov_len;
    ++posting.outstanding;
  }
}

void Cluster::after_poll(Host& host) {
  for (const ses::Completion& completion : host.take_completions()) {
    if (completion.cookie.context == nullptr) continue;
    const std::size_t flow = completion.cookie.flags;
    Posting& posting = postings_[flow];
    --posting.outstanding;
    if (completion.status != ses::Status::kOk) posting.failed = true;
    post_messages(flow);
    if (posting.outstanding > 0) continue;
    ++ended_;
    if (!posting.failed) flows_[flow].finish = now() - kStart;
  }
}

void Cluster::send(Packet packet) {
  const std::size_t source = Host::number_of(packet.source.ip);
  auto frame = std::make_unique<Carried>();
  frame->destination = Host::number_of(packet.destination.ip);
  frame->flow_hash = hash_words(packet.source.hash(), packet.destination.hash());
  frame->size = topology_.frame_size(packet.size());
  frame->trimmed_size = topology_.frame_size(kTrimmedPayload);
  frame->traffic_class = kClasses.byte_for(packet.traffic_class);

  const auto found = by_ends_.find(key_of(source, frame->destination));
  if (packet.traffic_class == net::TrafficClass::kData && found != by_ends_.end()) {
    FlowResult& flow = *found->second;
    frame->flow = &flow;
    ++flow.packets;
    is_resend(packet) ? ++flow.resends : flow.wire_bytes += frame->size;
  }
  frame->packet = std::move(packet);
  fabric_->inject(source, std::move(frame), now());
}

void Cluster::move_packets() {
  fabric_->advance(now(), [this](FramePtr frame, Fabric::LinkId /*link*/) { arrive(static_cast<Carried&>(*frame)); });
}

void Cluster::arrive(Carried& frame) {
  Packet& packet = frame.packet;
  packet.marked = net::TrafficClasses::is_marked(frame.traffic_class);
  if (frame.trimmed) packet.trim_at(kClasses.trim_of(frame.traffic_class));
  if (frame.flow != nullptr) {
    frame.trimmed ? ++frame.flow->trims : frame.flow->arrived_bytes += frame.size;
    if (packet.marked) ++frame.flow->marks;
  }
  deliver(std::move(packet));
}

}  // namespace uet::sim
