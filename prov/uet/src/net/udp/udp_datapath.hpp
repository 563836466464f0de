#pragma once

#include <memory>
#include <vector>

#include "net/datapath.hpp"
#include "net/traffic_classes.hpp"
#include "net/udp/refusal_log.hpp"
#include "net/udp/source_port.hpp"

namespace uet::net {

/// Send-only sockets on one IP address, one for each entropy value. Endpoints on any threads may share them.
class EntropyPorts {
 public:
  /// Each endpoint brings one of the `count` itself. Throws std::system_error.
  EntropyPorts(const Ip& ip, unsigned count, const TrafficClasses& classes);

  std::size_t size() const noexcept { return ports_.size(); }
  SourcePort& operator[](std::size_t index) const noexcept { return *ports_[index]; }
  const TrafficClasses& classes() const noexcept { return classes_; }
  RefusalLog& refusals() const noexcept { return refusals_; }

 private:
  TrafficClasses classes_;
  std::vector<std::unique_ptr<SourcePort>> ports_;
  mutable RefusalLog refusals_;
};

/// A datapath of UDP sockets.
class KernelDatapath : public Datapath {
 public:
  virtual const TrafficClasses& classes() const noexcept = 0;
  /// The caller will send from its source ports by other means, and `refusals` must cover those packets too.
  virtual void lend_ports() noexcept = 0;
};

/// Listens on `local`, whose IP address is that of `ports`; port 0 takes an ephemeral one.
/// Throws std::system_error, with EADDRINUSE if the port is taken.
std::unique_ptr<KernelDatapath> open_udp(const Address& local, std::shared_ptr<const EntropyPorts> ports);

}  // namespace uet::net
