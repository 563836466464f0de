#include "fabric/memory_region.hpp"

#include <rdma/fi_ext_uet.h>

#include "fabric/endpoint.hpp"
#include "fabric/job_id.hpp"

namespace uet::fabric {
namespace {

constexpr const char* kUncountable = "accesses to an idempotent region may be repeated, and so cannot be counted";

void register_attr(Domain& domain, const fi_mr_attr* attr, std::uint64_t flags, fid_mr** region) {
  open<MemoryRegion>(region, domain, required(attr), flags);
}

void register_vector(Domain& domain, const iovec* buffers, std::size_t count, std::uint64_t access,
                     std::uint64_t offset, std::uint64_t key, std::uint64_t flags, fid_mr** region, void* context) {
  const fi_mr_attr attr{.mr_iov = buffers,
                        .iov_count = count,
                        .access = access,
                        .offset = offset,
                        .requested_key = key,
                        .context = context};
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
      access_{attr.access},
      idempotent_{(flags & FI_UET_MR_IDEMPOTENT) != 0} {
  check_flags(flags, FI_RMA_EVENT | FI_UET_MR_IDEMPOTENT);
  if (idempotent_ && flags & FI_RMA_EVENT) fail(FI_EBADFLAGS, kUncountable);
  if (attr.iov_count > ses::kMaxIov) fail(FI_EINVAL, "more buffers than mr_iov_limit");
  if (attr.offset != 0) fail(FI_EINVAL, "the offset is reserved and must be 0");
  const auto own_job = domain.fabric().api_version() >= FI_VERSION(1, 5) ? job_of(attr) : std::nullopt;
  if (!is_remote()) return;
  handle()->key = domain.regions().add({.key = attr.requested_key,
                                        .memory = {attr.mr_iov, attr.iov_count},
                                        .readable = (access_ & FI_REMOTE_READ) != 0,
                                        .writable = (access_ & FI_REMOTE_WRITE) != 0,
                                        .idempotent = idempotent_,
                                        .owner = this,
                                        .job = own_job ? own_job : domain.job()});
}

MemoryRegion::~MemoryRegion() {
  if (is_remote()) domain_->regions().remove(handle()->key);
}

void MemoryRegion::bind(fid_t object, std::uint64_t flags) {
  // Every endpoint of the domain serves every region already.
  if (const Endpoint* endpoint = Endpoint::try_from(object)) return domain_->check_owns(*endpoint);
  Counter* counter = Counter::try_from(object);
  if (!counter) fail(FI_EINVAL, "only our counters and endpoints bind to a memory region");
  domain_->check_owns(*counter);
  check_flags(flags, FI_REMOTE_READ | FI_REMOTE_WRITE);
  if (idempotent_) fail(FI_EINVAL, kUncountable);
  if (counter_ && counter_.get() != counter) fail(FI_EINVAL, "the region has a counter already");
  if (!counter_) counter_ = Ref{*counter};
  counter->drive_whole_domain();
  counted_ |= flags;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it fills a slot of the object's table.
int MemoryRegion::control(int command, void* /*argument*/) {
  return command == FI_ENABLE || command == FI_REFRESH ? 0 : -FI_ENOSYS;
}

void MemoryRegion::count(const ses::RemoteAccess& access) noexcept {
  const bool fetches = access.access == ses::Access::kFetchingAtomic;
  const bool only_reads = access.access == ses::Access::kRead || (fetches && access.atomic.operand_count() == 0);
  const std::uint64_t events = (only_reads ? 0 : FI_REMOTE_WRITE) | (only_reads || fetches ? FI_REMOTE_READ : 0);
  if (counted_.load(std::memory_order_acquire) & events) counter_->count(ses::Status::kOk);
}

}  // namespace uet::fabric
