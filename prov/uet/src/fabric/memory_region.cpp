#include "fabric/memory_region.hpp"

#include "ses/operation.hpp"

namespace uet::fabric {
namespace {

void register_attr(Domain& domain, const fi_mr_attr* attr, std::uint64_t flags, fid_mr** region) {
  open<MemoryRegion>(region, domain, required(attr), flags);
}

void register_vector(Domain& domain, const iovec* buffers, std::size_t count, std::uint64_t access,
                     std::uint64_t offset, std::uint64_t key, std::uint64_t flags, fid_mr** region, void* context) {
  const fi_mr_attr attr{buffers, count, access, offset, key, context};
  register_attr(domain, &attr, flags, region);
}

void register_buffer(Domain& domain, const void* buffer, std::size_t size, std::uint64_t access, std::uint64_t offset,
                     std::uint64_t key, std::uint64_t flags, fid_mr** region, void* context) {
  const iovec whole{const_cast<void*>(buffer), size};
  register_vector(domain, &whole, 1, access, offset, key, flags, region, context);
}

}  // namespace

constinit fi_ops_mr registration_ops{
    .size = sizeof(fi_ops_mr),
    .reg = thunk<register_buffer>,
    .regv = thunk<register_vector>,
    .regattr = thunk<register_attr>,
};

// The application's `attr` may end after `context`, or after `auth_key` since version 1.5.
MemoryRegion::MemoryRegion(Domain& domain, const fi_mr_attr& attr, std::uint64_t flags)
    : Object{FI_CLASS_MR, attr.context, {.mem_desc = this, .key = attr.requested_key}},
      domain_{domain},
      access_{attr.access} {
  check_flags(flags, 0);
  if (attr.iov_count > ses::kMaxIov) fail(FI_EINVAL, "more buffers than mr_iov_limit");
  if (attr.offset != 0) fail(FI_EINVAL, "the offset is reserved and must be 0");
  if (domain.fabric().api_version() >= FI_VERSION(1, 5) && attr.auth_key_size != 0) {
    fail(FI_EINVAL, "authorization keys are not supported");
  }
  if (is_remote()) handle()->key = domain.regions().add(*this, attr.requested_key);
}

MemoryRegion::~MemoryRegion() {
  if (is_remote()) domain_->regions().remove(handle()->key);
}

}  // namespace uet::fabric
