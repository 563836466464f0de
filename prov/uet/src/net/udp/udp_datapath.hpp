#pragma once

#include <memory>
#include <vector>

#include "net/datapath.hpp"
#include "net/traffic_classes.hpp"
#include "net/udp/refusal_log.hpp"

namespace uet::net {

/// Send-only sockets on one IP address, one for each entropy value. Endpoints on any threads may share them.
class EntropyPorts {
 public:
  /// Each endpoint brings one of the `count` itself. Throws std::system_error.
  EntropyPorts(const Ip& ip, unsigned count, const TrafficClasses& classes);

  std::span<const FileDescriptor> sockets() const noexcept { return sockets_; }
  const TrafficClasses& classes() const noexcept { return classes_; }
  RefusalLog& refusals() const noexcept { return refusals_; }

 private:
  TrafficClasses classes_;
  std::vector<FileDescriptor> sockets_;
  mutable RefusalLog refusals_;
};

/// A datapath of UDP sockets.
class KernelDatapath : public Datapath {
 public:
  virtual const TrafficClasses& classes() const noexcept = 0;
};

/// Listens on `local`, whose IP address is that of `ports`; port 0 takes an ephemeral one.
/// Throws std::system_error, with EADDRINUSE if the port is taken.
std::unique_ptr<KernelDatapath> open_udp(const Address& local, std::shared_ptr<const EntropyPorts> ports);

}  // namespace uet::net
