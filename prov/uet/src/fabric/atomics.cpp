#include "fabric/atomics.hpp"

namespace uet::fabric {
namespace {

using Op = wire::AtomicOp;
using Type = wire::AtomicType;
using Elements = std::span<const fi_ioc>;

/// By fi_op. The last is FI_DIFF, from libfabric 2.0.
constexpr std::array kOps{
    Op::kMin,
    Op::kMax,
    Op::kSum,
    Op::kProduct,
    Op::kLogicalOr,
    Op::kLogicalAnd,
    Op::kBitOr,
    Op::kBitAnd,
    Op::kLogicalXor,
    Op::kBitXor,
    Op::kRead,
    Op::kWrite,
    Op::kSwapIfEqual,
    Op::kSwapIfNotEqual,
    Op::kSwapIfLessOrEqual,
    Op::kSwapIfLess,
    Op::kSwapIfGreaterOrEqual,
    Op::kSwapIfGreater,
    Op::kMaskedSwap,
    Op::kDiff,
};
static_assert(kOps[FI_ATOMIC_READ] == Op::kRead && kOps[FI_MSWAP] == Op::kMaskedSwap);

/// By fi_datatype. The last four are from libfabric 2.0.
constexpr std::array kTypes{
    Type::kInt8,         Type::kUint8,
    Type::kInt16,        Type::kUint16,
    Type::kInt32,        Type::kUint32,
    Type::kInt64,        Type::kUint64,
    Type::kFloat,        Type::kDouble,
    Type::kFloatComplex, Type::kDoubleComplex,
    Type::kLongDouble,   Type::kLongDoubleComplex,
    Type::kInt128,       Type::kUint128,
    Type::kHalf,         Type::kBfloat16,
    Type::kFloat8E4m3,   Type::kFloat8E5m2,
};
static_assert(kTypes[FI_FLOAT] == Type::kFloat && kTypes[FI_UINT128] == Type::kUint128);

enum class Family : std::uint8_t { kPlain, kFetch, kCompare };

/// Nothing if the calls of that family do not have it.
std::optional<ses::Atomic> find_atomic(Family family, std::size_t type, std::size_t op) noexcept {
  if (type >= kTypes.size() || op >= kOps.size()) return std::nullopt;
  const ses::Atomic atomic{kOps[op], kTypes[type]};
  const std::size_t operands = atomic.operand_count();
  const bool in_family =
      family == Family::kCompare ? operands == 2 : operands == 1 || (operands == 0 && family == Family::kFetch);
  return in_family && atomic.valid() ? std::optional{atomic} : std::nullopt;
}

/// Stops above any count that is allowed.
std::size_t element_count(Elements arrays) noexcept {
  std::size_t count = 0;
  for (const fi_ioc& array : arrays) count += std::min(array.count, ses::kMaxAtomicSize + 1);
  return count;
}

/// The first `count` elements, in bytes.
std::span<const iovec> as_bytes(Elements arrays, std::size_t count, std::size_t element_size,
                                std::array<iovec, ses::kMaxIov>& room) noexcept {
  std::size_t used = 0;
  for (const fi_ioc& array : arrays) {
    const std::size_t taken = std::min(array.count, count);
    room[used++] = {array.addr, taken * element_size};
    count -= taken;
  }
  return std::span{room}.first(used);
}

ssize_t post_atomic(Endpoint& endpoint, Family family, const fi_msg_atomic& message, Elements compare, Elements results,
                    std::uint64_t flags, const fi_deferred_work* work = nullptr) {
  const auto atomic = find_atomic(family, message.datatype, message.op);
  if (!atomic) return -FI_EOPNOTSUPP;
  const bool only_reads = atomic->operand_count() == 0;
  const bool fetches = family != Family::kPlain;
  const Elements operands = only_reads ? Elements{} : Elements{message.msg_iov, message.iov_count};
  if (std::max({operands.size(), compare.size(), results.size()}) > ses::kMaxIov || message.rma_iov_count != 1) {
    return -FI_EINVAL;
  }
  const fi_rma_ioc& remote = *message.rma_iov;
  const std::size_t count = only_reads ? std::min(element_count(results), remote.count) : element_count(operands);
  const std::size_t element_size = atomic->element_size();
  if (count * element_size > ses::kMaxAtomicSize) return -FI_EMSGSIZE;
  if (count > remote.count || (fetches && count > element_count(results)) ||
      (family == Family::kCompare && count > element_count(compare))) {
    return -FI_EINVAL;
  }

  std::array<std::array<iovec, ses::kMaxIov>, 3> room;
  ses::AccessRequest request{
      .access = fetches ? ses::Access::kFetchingAtomic : ses::Access::kAtomic,
      .source = as_bytes(operands, count, element_size, room[0]),
      .compare = as_bytes(compare, count, element_size, room[1]),
      .results = as_bytes(results, count, element_size, room[2]),
      .key = remote.key,
      .address = remote.addr,
      .length = count * element_size,
      .atomic = *atomic,
      .data = flags & FI_REMOTE_CQ_DATA ? std::optional{message.data} : std::nullopt,
      .cookie = {message.context, FI_ATOMIC | (fetches ? FI_READ : FI_WRITE)},
  };
  return transmit(endpoint, request, message.addr, request.length, only_reads ? flags & ~FI_INJECT : flags, work);
}

/// The arguments that end every call without a message structure.
struct Target {
  fi_addr_t peer;
  std::uint64_t address;
  std::uint64_t key;
  fi_datatype type;
  fi_op op;
  void* context;
};

ssize_t post_atomic(Endpoint& endpoint, Family family, Elements operands, Elements compare, Elements results,
                    const Target& target, std::uint64_t flags) {
  const fi_rma_ioc remote{target.address, SIZE_MAX, target.key};
  return post_atomic(
      endpoint, family,
      {operands.data(), nullptr, operands.size(), target.peer, &remote, 1, target.type, target.op, target.context},
      compare, results, flags);
}

std::array<fi_ioc, 1> one_array(const void* buffer, std::size_t count) noexcept {
  return {{{const_cast<void*>(buffer), count}}};
}

/// `Rest` is the members of a Target, one by one.
template <class... Rest>
struct FlaglessCalls {
  static ssize_t plain(Endpoint& endpoint, const void* operands, std::size_t count, void* /*descriptor*/,
                       Rest... target) {
    return post_atomic(endpoint, Family::kPlain, one_array(operands, count), {}, {}, {target...},
                       endpoint.transmit_flags());
  }

  static ssize_t plain_vector(Endpoint& endpoint, const fi_ioc* operands, void** /*descriptors*/, std::size_t count,
                              Rest... target) {
    return post_atomic(endpoint, Family::kPlain, Elements{operands, count}, {}, {}, {target...},
                       endpoint.transmit_flags());
  }

  static ssize_t fetch(Endpoint& endpoint, const void* operands, std::size_t count, void* /*descriptor*/, void* results,
                       void* /*result_descriptor*/, Rest... target) {
    return post_atomic(endpoint, Family::kFetch, one_array(operands, count), {}, one_array(results, count), {target...},
                       endpoint.transmit_flags());
  }

  static ssize_t fetch_vector(Endpoint& endpoint, const fi_ioc* operands, void** /*descriptors*/, std::size_t count,
                              const fi_ioc* results, void** /*result_descriptors*/, std::size_t result_count,
                              Rest... target) {
    return post_atomic(endpoint, Family::kFetch, Elements{operands, count}, {}, {results, result_count}, {target...},
                       endpoint.transmit_flags());
  }

  static ssize_t compare(Endpoint& endpoint, const void* operands, std::size_t count, void* /*descriptor*/,
                         const void* compared, void* /*compare_descriptor*/, void* results, void* /*result_descriptor*/,
                         Rest... target) {
    return post_atomic(endpoint, Family::kCompare, one_array(operands, count), one_array(compared, count),
                       one_array(results, count), {target...}, endpoint.transmit_flags());
  }

  static ssize_t compare_vector(Endpoint& endpoint, const fi_ioc* operands, void** /*descriptors*/, std::size_t count,
                                const fi_ioc* compared, void** /*compare_descriptors*/, std::size_t compare_count,
                                const fi_ioc* results, void** /*result_descriptors*/, std::size_t result_count,
                                Rest... target) {
    return post_atomic(endpoint, Family::kCompare, Elements{operands, count}, {compared, compare_count},
                       {results, result_count}, {target...}, endpoint.transmit_flags());
  }
};
using Flagless = FlaglessCalls<fi_addr_t, std::uint64_t, std::uint64_t, fi_datatype, fi_op, void*>;

ssize_t inject_atomic(Endpoint& endpoint, const void* operands, std::size_t count, fi_addr_t peer,
                      std::uint64_t address, std::uint64_t key, fi_datatype type, fi_op op) {
  return post_atomic(endpoint, Family::kPlain, one_array(operands, count), {}, {}, {peer, address, key, type, op},
                     FI_INJECT);
}

ssize_t plain_message(Endpoint& endpoint, const fi_msg_atomic* message, std::uint64_t flags) {
  return post_atomic(endpoint, Family::kPlain, *message, {}, {}, flags | endpoint.transmit().forced_flags());
}

ssize_t fetch_message(Endpoint& endpoint, const fi_msg_atomic* message, const fi_ioc* results, void** /*descriptors*/,
                      std::size_t result_count, std::uint64_t flags) {
  return post_atomic(endpoint, Family::kFetch, *message, {}, {results, result_count},
                     flags | endpoint.transmit().forced_flags());
}

ssize_t compare_message(Endpoint& endpoint, const fi_msg_atomic* message, const fi_ioc* compared,
                        void** /*compare_descriptors*/, std::size_t compare_count, const fi_ioc* results,
                        void** /*result_descriptors*/, std::size_t result_count, std::uint64_t flags) {
  return post_atomic(endpoint, Family::kCompare, *message, {compared, compare_count}, {results, result_count},
                     flags | endpoint.transmit().forced_flags());
}

template <std::uint64_t kFamilyFlag>
int valid(Endpoint& endpoint, fi_datatype type, fi_op op, std::size_t* count) {
  fi_atomic_attr attr{};
  const int result = query_atomic(endpoint.domain(), type, op, &attr, kFamilyFlag);
  if (result == 0 && count) *count = attr.count;
  return result;
}

}  // namespace

constinit fi_ops_atomic atomic_ops{
    .size = sizeof(fi_ops_atomic),
    .write = thunk<Flagless::plain>,
    .writev = thunk<Flagless::plain_vector>,
    .writemsg = thunk<plain_message>,
    .inject = thunk<inject_atomic>,
    .readwrite = thunk<Flagless::fetch>,
    .readwritev = thunk<Flagless::fetch_vector>,
    .readwritemsg = thunk<fetch_message>,
    .compwrite = thunk<Flagless::compare>,
    .compwritev = thunk<Flagless::compare_vector>,
    .compwritemsg = thunk<compare_message>,
    .writevalid = thunk<valid<0>>,
    .readwritevalid = thunk<valid<FI_FETCH_ATOMIC>>,
    .compwritevalid = thunk<valid<FI_COMPARE_ATOMIC>>,
};

int query_atomic(Domain& /*domain*/, fi_datatype type, fi_op op, fi_atomic_attr* attr, std::uint64_t flags) {
  if (flags & FI_TAGGED) return -FI_EOPNOTSUPP;
  if (flags != 0 && flags != FI_FETCH_ATOMIC && flags != FI_COMPARE_ATOMIC) return -FI_EBADFLAGS;
  const Family unless_plain = flags == FI_FETCH_ATOMIC ? Family::kFetch : Family::kCompare;
  const auto atomic = find_atomic(flags == 0 ? Family::kPlain : unless_plain, type, op);
  if (!atomic) return -FI_EOPNOTSUPP;
  if (attr) *attr = {.count = ses::kMaxAtomicSize / atomic->element_size(), .size = atomic->element_size()};
  return 0;
}

ssize_t queue_atomic(const fi_op_atomic& operation, const fi_deferred_work& work) {
  return post_atomic(Endpoint::from(operation.ep), Family::kPlain, operation.msg, {}, {}, operation.flags | FI_TRIGGER,
                     &work);
}

ssize_t queue_atomic(const fi_op_fetch_atomic& operation, const fi_deferred_work& work) {
  return post_atomic(Endpoint::from(operation.ep), Family::kFetch, operation.msg, {},
                     {operation.fetch.msg_iov, operation.fetch.iov_count}, operation.flags | FI_TRIGGER, &work);
}

ssize_t queue_atomic(const fi_op_compare_atomic& operation, const fi_deferred_work& work) {
  return post_atomic(Endpoint::from(operation.ep), Family::kCompare, operation.msg,
                     {operation.compare.msg_iov, operation.compare.iov_count},
                     {operation.fetch.msg_iov, operation.fetch.iov_count}, operation.flags | FI_TRIGGER, &work);
}

}  // namespace uet::fabric
