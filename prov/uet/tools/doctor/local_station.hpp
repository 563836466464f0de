#pragma once

#include <poll.h>

#include <map>

#include "fabric/settings.hpp"
#include "net/netlink/interface.hpp"
#include "tools/doctor/station.hpp"
#include "util/file_descriptor.hpp"

namespace uet::doctor {

/// This host's end, with sockets like the provider's.
class LocalStation final : public Station {
 public:
  LocalStation(const fabric::Settings& settings, const net::Interface& interface);

  const Profile& profile() const noexcept { return profile_; }

  Ports open(const net::Ip& peer, std::uint64_t token) override;
  int send(std::span<const Probe> probes) override;
  std::vector<Arrival> collect(Duration patience) override;
  std::uint16_t packet_size() override;

 private:
  using Sockets = std::map<std::uint16_t, FileDescriptor>;

  /// Does nothing if the port is taken or privileged.
  void bind_into(Sockets& sockets, PortSet& set, std::uint16_t port) const;
  void read_into(std::vector<Arrival>& arrivals);

  Profile profile_;
  unsigned entropy_ports_;
  net::Ip peer_;
  std::uint64_t token_ = 0;
  Sockets listening_;
  Sockets sources_;
  std::vector<pollfd> readable_;
};

}  // namespace uet::doctor
