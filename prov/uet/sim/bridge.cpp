#include "sim/bridge.hpp"

#include <ostream>

#include "wire/pds.hpp"

namespace uet::sim {
namespace {

/// Past this many addresses the table starts afresh, so that forged ones cannot fill the memory.
constexpr std::size_t kMostAddresses = 65'536;
constexpr std::uint64_t kGroupAddressBit = 1ULL << 40U;

bool opens_pdc(Bytes udp_payload) noexcept {
  using enum wire::PdsType;
  const auto header = wire::View<wire::Request>::parse(udp_payload);
  if (!header) return false;
  const wire::PdsType type = (*header)[wire::Request::kType];
  const bool request = type == kRudRequest || type == kRodRequest || type == kRudCcRequest || type == kRodCcRequest;
  return request && (*header)[wire::Request::kSyn];
}

}  // namespace

struct Bridge::Passing : Frame {
  explicit Passing(EthernetFrame&& frame) noexcept : real{std::move(frame)} {}

  EthernetFrame real;
};

Bridge::Bridge(const Settings& settings) : settings_{settings} {
  PortSettings path = settings.path;
  // Where there is a choice of paths, another one may have room.
  path.last_hop = settings.paths.size() == 1;
  for (std::size_t port = 0; port < settings.ports.size(); ++port) {
    fabric_.rename(port, settings.ports[port]);
    for (std::size_t number = 0; number < settings.paths.size(); ++number) {
      path.rate = settings.paths[number];
      fabric_.add_link(switch_, port, path, Fabric::path_label(number));
    }
  }
  trimmed_openings_.resize(fabric_.links().size());
}

void Bridge::receive(std::size_t port, EthernetFrame frame, Time arrival) {
  advance(arrival);
  if (port_of_.size() >= kMostAddresses) port_of_.clear();
  if ((frame.source() & kGroupAddressBit) == 0) port_of_[frame.source()] = port;

  const auto known = port_of_.find(frame.destination());
  if (known == port_of_.end()) {
    for (std::size_t other = 0; other < settings_.ports.size(); ++other) {
      if (other != port) departures_.push_back({other, frame});
    }
    return;
  }
  if (known->second == port) return;
  if (!frame.is_traffic()) return departures_.push_back({known->second, std::move(frame)});

  auto passing = std::make_unique<Passing>(std::move(frame));
  const EthernetFrame& real = passing->real;
  passing->destination = known->second;
  passing->flow_hash = real.flow_hash();
  passing->size = real.bytes().size();
  passing->traffic_class = real.traffic_class();
  passing->spared = real.protocol() == settings_.spared_protocol;
  if (real.is_udp()) {
    const std::size_t datagram_size = net::kUdpHeaderSize + real.udp_payload().size();
    passing->trimmed_size = passing->size - datagram_size + settings_.trim_size;
  }
  fabric_.inject(switch_, std::move(passing), now_);
}

void Bridge::advance(Time now) {
  now_ = std::max(now_, now);
  fabric_.advance(now_, [this](FramePtr frame, Fabric::LinkId link) { depart(static_cast<Passing&>(*frame), link); });
}

void Bridge::apply(const Change& change, Time now) {
  advance(now);
  fabric_.apply(change, now_);
}

void Bridge::depart(Passing& frame, Fabric::LinkId link) {
  EthernetFrame& real = frame.real;
  real.set_traffic_class(frame.traffic_class);
  if (frame.trimmed) {
    real.trim(frame.size);
    if (settings_.correct_udp) real.correct_udp();
    if (opens_pdc(real.udp_payload())) ++trimmed_openings_[link];
  }
  departures_.push_back({frame.destination, std::move(real)});
}

void Bridge::print_counters(std::ostream& out) const {
  out << "to path delivered lost marked trimmed dropped cut trimmed_syn\n";
  for (Fabric::LinkId number = 0; number < fabric_.links().size(); ++number) {
    const Fabric::Link& link = fabric_.links()[number];
    const PortCounters& count = link.port.counters();
    out << settings_.ports[link.to] << ' ' << link.label << ' ' << count.delivered << ' ' << count.lost << ' '
        << count.marked << ' ' << count.trimmed << ' ' << count.dropped << ' ' << count.cut << ' '
        << trimmed_openings_[number] << '\n';
  }
}

}  // namespace uet::sim
