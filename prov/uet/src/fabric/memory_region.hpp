#pragma once

#include "fabric/domain.hpp"

namespace uet::fabric {

/// Nothing is pinned, and local buffers need no region at all.
class MemoryRegion : public Object<MemoryRegion, fid_mr> {
 public:
  MemoryRegion(Domain& domain, const fi_mr_attr& attr, std::uint64_t flags);
  ~MemoryRegion();

 private:
  /// Only these have a key of their own: NCCL's plugin asks for key 0 for every local region.
  bool is_remote() const noexcept { return access_ & (FI_REMOTE_READ | FI_REMOTE_WRITE); }

  Ref<Domain> domain_;
  std::uint64_t access_;
};

/// A domain's fi_mr_reg calls.
extern fi_ops_mr registration_ops;

}  // namespace uet::fabric
