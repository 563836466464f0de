#include "fabric/rma.hpp"

namespace uet::fabric {
namespace {

using ses::Access;

/// Inlined, so that each call keeps only the checks that its arguments can fail.
[[gnu::always_inline]] inline ssize_t post_rma(Endpoint& endpoint, Access access, const fi_msg_rma& message,
                                               std::uint64_t flags, const fi_deferred_work* work = nullptr) {
  if (message.iov_count > ses::kMaxIov || message.rma_iov_count > 1) return -FI_EINVAL;
  const std::span local{message.msg_iov, message.iov_count};
  const std::uint64_t size = total_size(local);
  const fi_rma_iov remote = message.rma_iov_count > 0 ? *message.rma_iov : fi_rma_iov{};
  if (size > remote.len) return -FI_EINVAL;

  const bool reads = access == Access::kRead;
  if (reads) flags &= ~(FI_INJECT | FI_REMOTE_CQ_DATA);
  ses::AccessRequest request{
      .access = access,
      .key = remote.key,
      .address = remote.addr,
      .length = size,
      .data = flags & FI_REMOTE_CQ_DATA ? std::optional{message.data} : std::nullopt,
      .cookie = {message.context, FI_RMA | (reads ? FI_READ : FI_WRITE)},
      .idempotent = (flags & FI_UET_IDEMPOTENT) != 0,
  };
  (reads ? request.results : request.source) = local;
  return transmit(endpoint, request, message.addr, size, flags, work);
}

[[gnu::always_inline]] inline ssize_t post_buffer(Endpoint& endpoint, Access access, const void* buffer,
                                                  std::size_t size, std::uint64_t data, fi_addr_t peer,
                                                  std::uint64_t address, std::uint64_t key, void* context,
                                                  std::uint64_t flags) {
  const iovec local{const_cast<void*>(buffer), size};
  const fi_rma_iov remote{address, size, key};
  return post_rma(endpoint, access, {&local, nullptr, 1, peer, &remote, 1, context, data}, flags);
}

template <Access kAccess>
ssize_t one_buffer(Endpoint& endpoint, const void* buffer, std::size_t size, void* /*descriptor*/, fi_addr_t peer,
                   std::uint64_t address, std::uint64_t key, void* context) {
  return post_buffer(endpoint, kAccess, buffer, size, 0, peer, address, key, context, endpoint.transmit_flags());
}

template <Access kAccess>
ssize_t vectored(Endpoint& endpoint, const iovec* buffers, void** /*descriptors*/, std::size_t count, fi_addr_t peer,
                 std::uint64_t address, std::uint64_t key, void* context) {
  const fi_rma_iov remote{address, SIZE_MAX, key};
  return post_rma(endpoint, kAccess, {buffers, nullptr, count, peer, &remote, 1, context}, endpoint.transmit_flags());
}

template <Access kAccess>
ssize_t with_flags(Endpoint& endpoint, const fi_msg_rma* message, std::uint64_t flags) {
  return post_rma(endpoint, kAccess, *message, flags | endpoint.transmit().forced_flags());
}

ssize_t write_data(Endpoint& endpoint, const void* buffer, std::size_t size, void* /*descriptor*/, std::uint64_t data,
                   fi_addr_t peer, std::uint64_t address, std::uint64_t key, void* context) {
  return post_buffer(endpoint, Access::kWrite, buffer, size, data, peer, address, key, context,
                     endpoint.transmit_flags() | FI_REMOTE_CQ_DATA);
}

ssize_t inject_write(Endpoint& endpoint, const void* buffer, std::size_t size, fi_addr_t peer, std::uint64_t address,
                     std::uint64_t key) {
  return post_buffer(endpoint, Access::kWrite, buffer, size, 0, peer, address, key, nullptr, FI_INJECT);
}

ssize_t inject_data(Endpoint& endpoint, const void* buffer, std::size_t size, std::uint64_t data, fi_addr_t peer,
                    std::uint64_t address, std::uint64_t key) {
  return post_buffer(endpoint, Access::kWrite, buffer, size, data, peer, address, key, nullptr,
                     FI_INJECT | FI_REMOTE_CQ_DATA);
}

}  // namespace

constinit fi_ops_rma rma_ops{
    .size = sizeof(fi_ops_rma),
    .read = thunk<one_buffer<Access::kRead>>,
    .readv = thunk<vectored<Access::kRead>>,
    .readmsg = thunk<with_flags<Access::kRead>>,
    .write = thunk<one_buffer<Access::kWrite>>,
    .writev = thunk<vectored<Access::kWrite>>,
    .writemsg = thunk<with_flags<Access::kWrite>>,
    .inject = thunk<inject_write>,
    .writedata = thunk<write_data>,
    .injectdata = thunk<inject_data>,
};

ssize_t queue_rma(Access access, const fi_op_rma& operation, const fi_deferred_work& work) {
  return post_rma(Endpoint::from(operation.ep), access, operation.msg, operation.flags | FI_TRIGGER, &work);
}

}  // namespace uet::fabric
