// How a Driver gives its statistics to the application and to the board.
#include <pthread.h>

#include "core/engine.hpp"
#include "fabric/driver.hpp"

namespace uet::fabric {
namespace {

/// A std::timed_mutex would do, but is no std::mutex to those who share the lock.
std::unique_lock<std::mutex> lock_until(std::mutex& mutex, Time deadline) noexcept {
  const Duration end =
      std::chrono::system_clock::now().time_since_epoch() + (deadline - std::chrono::steady_clock::now());
  const timespec limit{.tv_sec = end / 1s, .tv_nsec = (end % 1s).count()};
  if (pthread_mutex_timedlock(mutex.native_handle(), &limit) != 0) return {};
  return {mutex, std::adopt_lock};
}

}  // namespace

core::Inspection Driver::inspect(core::InspectionLimits limits) { return inspect(limits, std::unique_lock{mutex_}); }

core::Inspection Driver::inspect(core::InspectionLimits limits, std::unique_lock<std::mutex> lock) {
  core::Inspection inspection = engine_->inspect(limits, std::chrono::steady_clock::now());
  datapath_->report(inspection.counters);
  lock.unlock();
  for (core::PeerReport& peer : inspection.peers) {
    for (core::PathReport& path : peer.paths) path.source_port = datapath_->source_port(path.entropy);
  }
  return inspection;
}

void Driver::list(stats::Publisher& publisher, const std::string& interface, bool wants_summary) {
  stats::Label label{datapath_->address(), interface, inspect({}).counters.xdp_queues > 0 ? "xdp" : "udp"};
  listing_.emplace(publisher, std::move(label), wants_summary, [this](core::InspectionLimits limits, Time deadline) {
    std::unique_lock lock = lock_until(mutex_, deadline);
    return lock ? std::optional{inspect(limits, std::move(lock))} : std::nullopt;
  });
}

}  // namespace uet::fabric
