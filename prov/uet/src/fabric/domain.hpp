#pragma once

#include <unistd.h>

#include <memory>
#include <mutex>

#include "fabric/event_queue.hpp"
#include "fabric/fabric.hpp"
#include "fabric/helper_thread.hpp"
#include "fabric/interface_choice.hpp"
#include "fabric/progress_set.hpp"
#include "fabric/region_table.hpp"
#include "fabric/settings.hpp"
#include "fabric/triggers.hpp"
#include "net/udp/udp_datapath.hpp"
#include "stats/publisher.hpp"

namespace uet::fabric {

/// One interface on a fabric, and what its endpoints share.
class Domain : public Object<Domain, fid_domain> {
 public:
  Domain(Fabric& fabric, const fi_info& info, void* context);

  void bind(fid_t object, std::uint64_t flags);
  int control(int command, void* argument);

  Fabric& fabric() const noexcept { return *fabric_.get(); }
  const std::string& name() const noexcept { return choice_.interface.name; }
  /// For endpoints that ask for no other. All addresses in the domain are of its family.
  const net::Ip& ip() const noexcept { return choice_.source.ip; }
  const net::Interface& interface() const noexcept { return choice_.interface; }
  /// From its authorization key: the default for its endpoints and regions.
  std::optional<ses::JobId> job() const noexcept { return job_; }
  Triggers& triggers() noexcept { return triggers_; }
  /// Those of all enabled endpoints.
  ProgressSet& drivers() noexcept { return drivers_; }
  RegionTable& regions() noexcept { return regions_; }
  HelperThread& helper() noexcept { return helper_; }
  stats::Publisher& publisher() noexcept { return publisher_; }
  void stop_threads() noexcept;
  /// For the objects that are bound to one of ours.
  void check_owns(const auto& object, Origin origin = Origin{}) const {
    if (&object.domain() != this) fail(FI_EDOMAIN, "the object belongs to another domain", origin);
  }

  /// Opens `count` of them, unless an endpoint on `ip` has them open already.
  std::shared_ptr<const net::EntropyPorts> entropy_ports(const net::Ip& ip, const Settings& settings);

 private:
  Ref<Fabric> fabric_;
  Ref<EventQueue> event_queue_;
  RegionTable regions_;
  ProgressSet drivers_;
  Choice choice_;
  std::optional<ses::JobId> job_;
  std::mutex entropy_mutex_;
  HashMap<net::Address, std::weak_ptr<const net::EntropyPorts>> entropy_ports_;
  pid_t process_ = getpid();
  stats::Publisher publisher_;
  HelperThread helper_;
  Triggers triggers_{helper_};
  Registration<Domain> registration_{*this};
};

}  // namespace uet::fabric
