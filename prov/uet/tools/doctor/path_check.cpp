#include <algorithm>
#include <cstring>
#include <set>

#include "net/socket_address.hpp"
#include "net/traffic_classes.hpp"
#include "tools/doctor/pair_checks.hpp"
#include "tools/doctor/prober.hpp"

namespace uet::doctor {
namespace {

using net::TrafficClasses;
using PortList = std::vector<std::uint16_t>;

/// Each step uses only what the earlier ones found working, so one fault gives one finding.
class PathCheck {
 public:
  PathCheck(const End& from, const End& to, Findings& findings)
      : from_{from}, to_{to}, findings_{findings}, prober_{from.station, to.station} {}

  void run() {
    if (!check_ports()) return;
    check_entropy();
    if (sources_.empty()) return;
    check_ecn();
    check_dscp();
    check_loss();
    // Last, since a probe that is too long for a router is no chance loss.
    check_mtu();
  }

 private:
  /// How probes from all working source ports fared.
  struct Passage {
    PortList lost;
    PortList changed;
    unsigned changed_to = 0;
  };

  /// Source ports take different paths, so a port is closed only if none of many reaches it.
  PortList find_closed_ports() {
    constexpr std::size_t kWidestFan = 16;
    PortList closed = to_.ports.listening.list();
    std::size_t next_source = 0;
    for (std::size_t fan = 1; fan <= kWidestFan && !closed.empty(); fan *= 2) {
      std::vector<Probe> probes;
      for (const std::uint16_t port : closed) {
        for (std::size_t copy = 0; copy < fan; ++copy) {
          probes.push_back({.source_port = sources_[next_source++ % sources_.size()], .destination_port = port});
        }
        // Or some fans would give a port the same sources in each round.
        ++next_source;
      }
      const Prober::Outcomes outcomes = prober_.run(probes, 2);
      for (std::size_t index = 0; index < probes.size(); ++index) {
        if (!outcomes[index]) continue;
        open_port_ = probes[index].destination_port;
        std::erase(closed, open_port_);
      }
    }
    return closed;
  }

  bool check_ports() {
    const Profile& target = to_.profile;
    const bool has_range = target.first_port != 0;
    const std::size_t tried = to_.ports.listening.list().size();
    if (tried == 0 || sources_.empty()) {
      findings_.problem("ports", "none is free to probe on " + (tried == 0 ? to_.name : from_.name),
                        "Widen FI_UET_PORT_RANGE, or end the jobs that hold its ports.");
      return false;
    }
    const PortList closed = find_closed_ports();
    const std::string range = text(target.first_port, '-', target.last_port);
    const std::string sample =
        has_range ? text(tried, " ports tried in ", range) : text(tried, " ephemeral ports tried");
    if (closed.empty()) {
      findings_.ok("ports", "UDP reaches all " + sample);
      return true;
    }

    std::string remedy = text("Let UDP from any source port of ", net::to_string(from_.profile.ip), " reach ",
                              has_range ? "ports " + range : "every port", " of ", net::to_string(target.ip),
                              ", or set FI_UET_PORT_RANGE to ports that the firewalls pass.");
    std::string fact = text("UDP does not reach ", closed.size(), " of the ", sample, ": ", port_list(closed));
    if (closed.size() == tried) {
      fact = "UDP reaches none of the " + sample;
      remedy += " If no route joins those addresses, set FI_UET_IFACE to a subnet that the hosts share.";
    }
    if (const int error = prober_.send_error())
      fact += text("; ", from_.name, " refuses to send: ", std::strerror(error));
    findings_.problem("ports", fact, remedy);
    return closed.size() < tried;
  }

  /// Looks only at the bits of the traffic class that `mask` has.
  Passage try_sources(const PortList& sources, std::uint16_t size, unsigned traffic_class = 0, unsigned mask = 0) {
    std::vector<Probe> probes;
    for (const std::uint16_t source : sources) {
      probes.push_back({0, source, open_port_, size, static_cast<std::uint16_t>(traffic_class)});
    }
    const Prober::Outcomes outcomes = prober_.run(probes);
    Passage passage;
    for (std::size_t index = 0; index < sources.size(); ++index) {
      const std::optional<std::uint8_t>& arrived = outcomes[index];
      if (!arrived) {
        passage.lost.push_back(sources[index]);
      } else if (((*arrived ^ traffic_class) & mask) != 0) {
        passage.changed.push_back(sources[index]);
        passage.changed_to = *arrived & mask;
      }
    }
    return passage;
  }

  std::string share(const PortList& some) const { return text(some.size(), " of ", sources_.size(), " source ports"); }

  void check_entropy() {
    const PortList dead = try_sources(sources_, kSmallProbe).lost;
    if (dead.empty()) return findings_.ok("entropy", text("all ", sources_.size(), " source ports get through"));
    findings_.problem("entropy", text(share(dead), " do not get through to port ", open_port_, ": ", port_list(dead)),
                      text("Jobs work around them, at a cost. Look for a dead link among the equal-cost paths, or a "
                           "filter on source ports; `traceroute -U --sport=",
                           dead.front(), " -p ", open_port_, ' ', net::to_string(to_.profile.ip), "` on ", from_.name,
                           " follows one."));
    std::erase_if(sources_, [&](std::uint16_t port) { return std::ranges::count(dead, port) > 0; });
  }

  void check_ecn() {
    // A switch may mark a capable packet, which leaves this bit set.
    const Passage capable =
        try_sources(sources_, kSmallProbe, TrafficClasses::kEcnCapable, TrafficClasses::kEcnCapable);
    if (!capable.lost.empty()) {
      return findings_.problem("ecn", "ECN-capable packets are dropped from " + share(capable.lost),
                               "All of a job's packets are ECN-capable. Have the firewalls and switches pass them.");
    }
    const char* remedy =
        "Senders then learn of congestion only from delay and loss. Have the switches, tunnels and firewalls keep the "
        "two ECN bits.";
    if (!capable.changed.empty()) {
      return findings_.problem("ecn", "the ECN bits are cleared from " + share(capable.changed), remedy);
    }
    const Passage marked = try_sources(sources_, kSmallProbe, TrafficClasses::kEcnMask, TrafficClasses::kEcnMask);
    if (!marked.lost.empty())
      return findings_.problem("ecn", "marked packets are dropped from " + share(marked.lost), remedy);
    if (!marked.changed.empty())
      return findings_.problem("ecn", "marks are erased from " + share(marked.changed), remedy);
    findings_.ok("ecn", "capable and marked packets arrive as sent");
  }

  void check_dscp() {
    const Profile& sender = from_.profile;
    std::vector<std::string> intact;
    for (const unsigned dscp : std::set{sender.dscp_data, sender.dscp_control, TrafficClasses::kUsualControl}) {
      const Passage passage =
          try_sources(sources_, kSmallProbe, dscp << TrafficClasses::kDscpShift, ~unsigned{TrafficClasses::kEcnMask});
      if (passage.lost.empty() && passage.changed.empty()) {
        intact.push_back(text(dscp));
      } else {
        report_dscp(dscp, passage);
      }
    }
    if (!intact.empty())
      findings_.ok("dscp", comma_list(intact) + (intact.size() > 1 ? " arrive" : " arrives") + " as sent");
  }

  void report_dscp(unsigned dscp, const Passage& passage) {
    const Profile& receiver = to_.profile;
    const unsigned becomes = passage.changed_to >> TrafficClasses::kDscpShift;
    const bool is_dropped = !passage.lost.empty();
    const std::string fact = is_dropped ? text(dscp, " is dropped from ", share(passage.lost))
                                        : text(dscp, " becomes ", becomes, " from ", share(passage.changed));
    if (dscp != from_.profile.dscp_data && dscp != from_.profile.dscp_control) {
      return findings_.warning("dscp", fact,
                               "Jobs do not use it now. Before setting FI_UET_TRIMMING, have the switches trust it.");
    }
    const bool looks_trimmed =
        receiver.trimming != 0 && (becomes == receiver.dscp_trimmed || becomes == receiver.dscp_trimmed_last_hop);
    // The default asks for no particular queue.
    const bool harms = is_dropped || dscp != 0 || looks_trimmed;
    findings_.add({harms ? Severity::kProblem : Severity::kWarning, "dscp", fact,
                   "Have the switches trust the hosts' DSCP, or set FI_UET_DSCP_DATA and FI_UET_DSCP_CONTROL to "
                   "values that they keep."});
  }

  void check_loss() {
    const auto [lost, sent] = prober_.loss();
    if (lost == 0) return findings_.ok("loss", text("none of ", sent, " small probes"));
    findings_.warning("loss", text(lost, " of ", sent, " small probes were lost on ways that work"),
                      "Unless the network is busy, look at the error and drop counters of the NICs and switches.");
  }

  /// For a source port that carries small probes, but not `too_long`.
  std::uint16_t longest_passing(std::uint16_t source, unsigned too_long) {
    constexpr unsigned kSizesAtOnce = 24;
    unsigned passes = kSmallProbe;
    while (too_long - passes > 1) {
      const unsigned step = (too_long - passes + kSizesAtOnce - 1) / kSizesAtOnce;
      std::vector<Probe> probes;
      for (unsigned size = passes + step; size < too_long; size += step) {
        probes.push_back({0, source, open_port_, static_cast<std::uint16_t>(size)});
      }
      const Prober::Outcomes outcomes = prober_.run(probes);
      for (std::size_t index = 0; index < probes.size(); ++index) {
        if (outcomes[index]) passes = probes[index].size;
      }
      too_long = std::min(too_long, passes + step);
    }
    return static_cast<std::uint16_t>(passes);
  }

  void check_mtu() {
    const std::uint16_t at_first = from_.station.packet_size();
    std::uint16_t size = at_first;
    PortList lost = try_sources(sources_, size).lost;
    // A router's ICMP error lowers the size, as it would for a job.
    for (std::uint16_t now = 0; !lost.empty() && (now = from_.station.packet_size()) < size;) {
      size = now;
      lost = try_sources(lost, size).lost;
    }
    if (!lost.empty()) return report_black_hole(size, lost);
    if (size == at_first) return findings_.ok("mtu", text("packets of ", size, " bytes get through"));
    findings_.warning("mtu", text("a router takes only ", size, " bytes of ", at_first, ", and says so"),
                      text("Jobs adapt after losing some packets. Raise that link's MTU, or lower ", from_.name,
                           "'s to ", size, '.'));
  }

  void report_black_hole(std::uint16_t size, const PortList& lost) {
    std::uint16_t passes = size;
    for (PortList narrow = lost; !narrow.empty() && passes > kSmallProbe; narrow = try_sources(narrow, passes).lost) {
      passes = longest_passing(narrow.front(), passes);
    }
    findings_.problem(
        "mtu",
        text("packets of ", size, " bytes vanish from ", share(lost), " with no ICMP error; ", passes, " get through"),
        text("Large messages will stall. Give every link one MTU (", from_.name, " has ", from_.profile.mtu, " and ",
             to_.name, ' ', to_.profile.mtu, "), lower the hosts' to ", std::min<unsigned>(passes, to_.profile.mtu),
             ", or let routers' ICMP errors through."));
  }

  const End& from_;
  const End& to_;
  Findings& findings_;
  Prober prober_;
  /// Those not known to be dead.
  PortList sources_ = from_.ports.sources.list();
  std::uint16_t open_port_ = 0;
};

}  // namespace

void check_path(const End& from, const End& to, Findings& findings) { PathCheck{from, to, findings}.run(); }

}  // namespace uet::doctor
