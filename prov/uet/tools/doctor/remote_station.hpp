// Both sides of the control channel. The leader gives all the orders, and pads each to the size of what it causes.
#pragma once

#include "tools/common/channel.hpp"
#include "tools/doctor/local_station.hpp"
#include "tools/doctor/report.hpp"

namespace uet::doctor {

/// The other host's end. Calls throw if it has gone.
class RemoteStation final : public Station {
 public:
  /// Throws unless the other half is of this version.
  explicit RemoteStation(Channel& channel);

  const Profile& profile() const noexcept { return profile_; }

  Ports open(const net::Ip& peer, std::uint64_t token) override;
  int send(std::span<const Probe> probes) override;
  std::vector<Arrival> collect(Duration patience) override;
  std::uint16_t packet_size() override;
  void dismiss();

 private:
  Channel& channel_;
  Profile profile_;
};

/// Obeys a RemoteStation until it is dismissed. It throws rather than send more bytes than it has received, or send
/// probes to another address than `only_to`.
void serve(LocalStation& station, Channel& channel, const std::optional<net::Ip>& only_to);

/// A half that the leader has started says this first.
struct HostReport {
  Findings findings;
  bool can_probe = false;
};
void send_host_report(Channel& channel, const HostReport& report);
HostReport receive_host_report(Channel& channel);

}  // namespace uet::doctor
