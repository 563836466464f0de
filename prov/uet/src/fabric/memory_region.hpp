#pragma once

#include "fabric/counter.hpp"

namespace uet::fabric {

/// Nothing is pinned, and local buffers need no region at all.
class MemoryRegion : public Object<MemoryRegion, fid_mr> {
 public:
  MemoryRegion(Domain& domain, const fi_mr_attr& attr, std::uint64_t flags);
  ~MemoryRegion();

  void bind(fid_t object, std::uint64_t flags);
  /// A region works from the start, so there is nothing to enable or refresh.
  int control(int command, void* argument);
  /// A peer's access has taken effect. Thread-safe.
  void count(const ses::RemoteAccess& access) noexcept;

 private:
  /// Only these have a key of their own: NCCL's plugin asks for key 0 for every local region.
  bool is_remote() const noexcept { return access_ & (FI_REMOTE_READ | FI_REMOTE_WRITE); }

  Ref<Domain> domain_;
  std::uint64_t access_;
  bool idempotent_;
  Ref<Counter> counter_;
  /// The events that `counter_` counts. Stored after it, since peers may be at the region already.
  std::atomic<std::uint64_t> counted_ = 0;
};

/// A domain's fi_mr_reg calls.
extern fi_ops_mr registration_ops;

}  // namespace uet::fabric
