// RMA and atomics, and the order between them.
#include <cmath>
#include <complex>
#include <cstring>

#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

Buffer part(const Buffer& whole, std::size_t offset, std::size_t size) {
  return {whole.data() + offset, whole.data() + offset + size};
}

void expect_success(Node& node, const void* context, std::uint64_t flags) {
  const Entry entry = node.next_success();
  EXPECT_EQ(entry.op_context, context);
  EXPECT_EQ(entry.flags, flags);
}

void await_successes(Node& node, int count) {
  for (int i = 0; i < count; ++i) node.next_success();
}

TEST(Rma, WritesAndReadsAnySizeAtAnOffset) {
  for (const std::size_t size : {0UL, 1UL, 1024UL, 20 * kKiB, 3 * kMiB + 1}) {
    Window window{size + 10};
    const Buffer written = pattern(size);
    window.write(written, 5);
    expect_success(window.sender, &written, FI_RMA | FI_WRITE);
    Buffer expected(size + 10);
    std::ranges::copy(written, expected.begin() + 5);
    EXPECT_EQ(window.memory, expected);

    Buffer read(size);
    window.read(read, 5);
    expect_success(window.sender, &read, FI_RMA | FI_READ);
    EXPECT_EQ(read, written);
    EXPECT_TRUE(window.receiver.has_no_entry());
  }
}

TEST(Rma, VectorsMeetARegionInPieces) {
  Window window{0};
  Buffer memory(300);
  const std::array pieces{iovec{&memory[200], 100}, iovec{memory.data(), 50}};
  const auto region = make<fid_mr>([&](auto** out) {
    return fi_mr_regv(window.receiver.domain.get(), pieces.data(), 2, FI_REMOTE_READ | FI_REMOTE_WRITE, 0, 1, 0, out,
                      nullptr);
  });
  Buffer written = pattern(140);
  Buffer read(140);
  const std::array from{iovec{written.data(), 30}, iovec{}, iovec{&written[30], 110}};
  const std::array into{iovec{read.data(), 120}, iovec{&read[120], 20}};
  check(fi_writev(window.sender.ep(), from.data(), nullptr, 3, window.to, 10, 1, nullptr));
  window.sender.next_success();
  check(fi_readv(window.sender.ep(), into.data(), nullptr, 2, window.to, 10, 1, nullptr));
  window.sender.next_success();
  EXPECT_EQ(part(memory, 210, 90), part(written, 0, 90));
  EXPECT_EQ(part(memory, 0, 50), part(written, 90, 50));
  EXPECT_EQ(read, written);
}

TEST(Rma, DataReachesTheTargetsQueueAfterTheBytes) {
  Window window{kMiB};
  const Buffer written = pattern(kMiB);
  check(fi_writedata(window.sender.ep(), written.data(), kMiB, nullptr, 77, window.to, 0, kWindowKey, nullptr));
  const Entry entry = window.receiver.next_success();
  EXPECT_EQ(entry.flags, FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA);
  EXPECT_EQ(entry.op_context, nullptr);
  EXPECT_EQ(entry.data, 77U);
  EXPECT_EQ(entry.len, kMiB);
  EXPECT_EQ(window.memory, written);
  window.sender.next_success();
}

TEST(Rma, AnInjectCopiesItsBufferAndStaysSilent) {
  Window window{2048};
  Buffer buffer = pattern(1025);
  fid_ep* ep = window.sender.ep();
  EXPECT_EQ(fi_inject_write(ep, buffer.data(), 1025, window.to, 0, kWindowKey), -FI_EMSGSIZE);
  check(fi_inject_write(ep, buffer.data(), 1024, window.to, 0, kWindowKey));
  check(fi_inject_writedata(ep, buffer.data(), 1024, 5, window.to, 1024, kWindowKey));
  std::ranges::fill(buffer, 0);
  EXPECT_EQ(window.receiver.next_success().data, 5U);
  EXPECT_EQ(part(window.memory, 0, 1024), pattern(1024));
  EXPECT_EQ(part(window.memory, 1024, 1024), pattern(1024));
  EXPECT_TRUE(window.sender.has_no_entry());
}

TEST(Rma, BasicModeTakesVirtualAddresses) {
  Window window{16, {.caps = FI_RMA, .mr_mode = FI_MR_BASIC}};
  const Buffer written = pattern(8);
  const std::uint64_t key = fi_mr_key(window.region.get());
  window.write(written, reinterpret_cast<std::uintptr_t>(&window.memory[8]), 0, key);
  window.sender.next_success();
  EXPECT_EQ(part(window.memory, 8, 8), written);
  window.write(written, 0, 0, key);
  EXPECT_EQ(window.sender.next().err, FI_EACCES);
}

TEST(Rma, AnEndpointServesRegionsOlderThanItself) {
  Window window{8};
  const auto late = window.receiver.open_endpoint(window.receiver.av, window.receiver.cq);
  window.to = insert(window.sender.av, name_of(late));
  const Buffer written = pattern(8);
  window.write(written);
  window.sender.next_success();
  EXPECT_EQ(window.memory, written);
}

TEST(Rma, ABadKeyRangeOrRightFailsOneOperationAndTouchesNothing) {
  constexpr std::size_t kSize = 256 * kKiB;
  constexpr std::uint64_t kReadOnly = 1;
  constexpr std::uint64_t kWriteOnly = 2;
  constexpr std::uint64_t kClosed = 3;
  constexpr std::uint64_t kLocal = 4;
  Window window{kSize};
  const std::array regions{window.receiver.open_region(window.memory, kReadOnly, FI_REMOTE_READ),
                           window.receiver.open_region(window.memory, kWriteOnly, FI_REMOTE_WRITE),
                           window.receiver.open_region(window.memory, kLocal, FI_READ | FI_WRITE)};
  window.receiver.open_region(window.memory, kClosed).reset();

  struct Fault {
    std::uint64_t key, offset, calls;  ///< FI_ATOMIC stands for a fetching one.
    int error;
    const char* cause;
  };
  constexpr std::uint64_t kAny = FI_READ | FI_WRITE | FI_ATOMIC;
  for (const std::size_t size : {8UL, 32 * kKiB}) {
    for (const Fault& fault : {Fault{99, 0, kAny, FI_ENOKEY, "key"},
                               {kClosed, 0, kAny, FI_ENOKEY, "key"},
                               {kLocal, 0, kAny, FI_ENOKEY, "key"},
                               {kWindowKey, kSize - size + 1, kAny, FI_EACCES, "outside"},
                               {kWindowKey, UINT64_MAX - 3, kAny, FI_EACCES, "outside"},
                               {kReadOnly, 0, FI_WRITE | FI_ATOMIC, FI_EACCES, "allow"},
                               {kWriteOnly, 0, FI_READ | FI_ATOMIC, FI_EACCES, "allow"}}) {
      for (const std::uint64_t call : {FI_READ, FI_WRITE, FI_ATOMIC}) {
        if (!(fault.calls & call)) continue;
        SCOPED_TRACE(testing::Message() << size << " bytes, key " << fault.key << ", call " << call);
        Buffer buffer = pattern(size);
        if (call == FI_READ) window.read(buffer, fault.offset, 0, fault.key);
        if (call == FI_WRITE) window.write(buffer, fault.offset, 0, fault.key);
        if (call == FI_ATOMIC) {
          check(fi_fetch_atomic(window.sender.ep(), buffer.data(), size, nullptr, buffer.data(), nullptr, window.to,
                                fault.offset, fault.key, FI_UINT8, FI_SUM, &buffer));
        }
        const Entry entry = window.sender.next();
        EXPECT_EQ(entry.op_context, &buffer);
        EXPECT_EQ(entry.err, fault.error);
        EXPECT_THAT(entry.text, testing::HasSubstr(fault.cause));
        EXPECT_EQ(buffer, pattern(size));

        window.read(buffer);
        window.sender.next_success();
      }
    }
  }
  EXPECT_EQ(window.memory, Buffer(kSize));
  EXPECT_TRUE(window.receiver.has_no_entry());
}

TEST(Rma, RefusesMalformedCalls) {
  Window window{8};
  std::array<iovec, 5> local{iovec{window.memory.data(), 8}};
  const std::array<fi_rma_iov, 2> remote{{{0, 4, kWindowKey}}};
  const auto write = [&](std::size_t locals, std::size_t remotes, fi_addr_t to) {
    const fi_msg_rma message{local.data(), nullptr, locals, to, remote.data(), remotes};
    return fi_writemsg(window.sender.ep(), &message, 0);
  };
  EXPECT_EQ(write(1, 1, window.to), -FI_EINVAL);
  local[0].iov_len = 4;
  EXPECT_EQ(write(5, 1, window.to), -FI_EINVAL);
  EXPECT_EQ(write(1, 2, window.to), -FI_EINVAL);
  EXPECT_EQ(write(1, 1, window.to + 1), -FI_EINVAL);
  EXPECT_EQ(fi_write(window.sender.ep(), nullptr, SIZE_MAX, nullptr, window.to, 0, kWindowKey, nullptr), -FI_EMSGSIZE);
}

TEST(Rudi, CarriesIdempotentAccessesWithoutAConnection) {
  Window window{100 * kKiB, {.caps = FI_RMA, .transmit_flags = FI_UET_IDEMPOTENT}, FI_UET_MR_IDEMPOTENT};
  const Buffer written = pattern(window.memory.size());
  Buffer read(written.size());
  check(fi_write(window.sender.ep(), written.data(), written.size(), nullptr, window.to, 0, kWindowKey, nullptr));
  expect_success(window.sender, nullptr, FI_RMA | FI_WRITE);
  window.read(read, 0, FI_UET_IDEMPOTENT);
  expect_success(window.sender, &read, FI_RMA | FI_READ);
  EXPECT_EQ(read, written);
  EXPECT_GT(window.sender.counter("idempotent_packets"), 2U);
  EXPECT_EQ(window.receiver.counter("pdcs_opened"), 0U);
}

TEST(Rudi, NeedsARegionThatAllowsItAndCountsNothing) {
  Window window{8};
  const Buffer written = pattern(8);
  window.write(written, 0, FI_UET_IDEMPOTENT);
  EXPECT_EQ(window.sender.next().err, FI_EACCES);
  EXPECT_EQ(window.memory, Buffer(8));

  const Node& target = window.receiver;
  fid_mr* refused = nullptr;
  EXPECT_EQ(fi_mr_reg(target.domain.get(), nullptr, 0, FI_REMOTE_WRITE, 0, 1, FI_UET_MR_IDEMPOTENT | FI_RMA_EVENT,
                      &refused, nullptr),
            -FI_EBADFLAGS);
  const auto region = target.open_region(window.memory, 1, FI_REMOTE_WRITE, FI_UET_MR_IDEMPOTENT);
  EXPECT_EQ(fi_mr_bind(region.get(), &target.open_cntr()->fid, FI_REMOTE_WRITE), -FI_EINVAL);
}

/// A long operation and a short one on its last bytes, with packets lost, so that the short one could get there first.
class Order : public testing::Test {
 protected:
  static constexpr std::size_t kSize = 256 * kKiB;
  static constexpr std::size_t kTail = kSize - 8;

  static void under_loss(std::uint64_t order, const std::function<void(Window&, const Buffer&)>& round) {
    Window window{kSize, {.caps = kAllTransfers, .order = order}};
    for (int i = 1; i <= 8; ++i) round(window, pattern(kSize, i));
    EXPECT_GT(window.sender.counter("retransmits") + window.receiver.counter("retransmits"), 0U);
  }

  static void read_after_write(std::uint64_t order, std::uint64_t flags) {
    under_loss(order, [flags](Window& window, const Buffer& large) {
      Buffer read(kSize);
      window.write(large);
      window.read(read, 0, flags);
      await_successes(window.sender, 2);
      EXPECT_TRUE(read == large);
    });
  }

  void SetUp() override {
    ip("link set lo mtu 1500");
    drop_every(7);
  }
};

TEST_F(Order, AReadSeesTheWriteBeforeIt) { read_after_write(FI_ORDER_RMA_RAW, 0); }

TEST_F(Order, AFenceNeedsNoOrderBits) { read_after_write(FI_ORDER_NONE, FI_FENCE); }

TEST_F(Order, TheLaterWriteWins) {
  under_loss(FI_ORDER_WAW, [](Window& window, const Buffer& large) {
    const Buffer small = pattern(8, 99);
    window.write(large);
    window.write(small, kTail);
    await_successes(window.sender, 2);
    EXPECT_EQ(part(window.memory, kTail, 8), small);
  });
}

TEST_F(Order, AWriteDoesNotChangeTheReadBeforeIt) {
  under_loss(FI_ORDER_RMA_WAR, [](Window& window, const Buffer& large) {
    const Buffer before = window.memory;
    Buffer read(kSize);
    window.read(read);
    window.write(large);
    await_successes(window.sender, 2);
    EXPECT_TRUE(read == before);
  });
}

TEST_F(Order, ASendArrivesAfterTheWriteBeforeIt) {
  under_loss(FI_ORDER_SAW, [](Window& window, const Buffer& large) {
    window.write(large);
    check(fi_tinject(window.sender.ep(), nullptr, 0, window.to, 1));
    window.receiver.take(0, 1);
    EXPECT_TRUE(window.memory == large);
    window.sender.next_success();
  });
}

TEST_F(Order, AtomicsOfAnySizeApplyOnceAndInTurn) {
  under_loss(FI_ORDER_ATOMIC_WAW, [](Window& window, const Buffer& large) {
    constexpr std::size_t kLongest = 32 * kKiB;
    const std::uint8_t one = 1;
    check(fi_atomic(window.sender.ep(), large.data(), kLongest, nullptr, window.to, 0, kWindowKey, FI_UINT8,
                    FI_ATOMIC_WRITE, nullptr));
    check(fi_atomic(window.sender.ep(), &one, 1, nullptr, window.to, kLongest - 1, kWindowKey, FI_UINT8, FI_SUM,
                    nullptr));
    await_successes(window.sender, 2);
    EXPECT_EQ(window.memory[kLongest - 1], static_cast<std::uint8_t>(large[kLongest - 1] + 1));
  });
}

// A model of the atomics, written from fi_atomic(3). It shares nothing with the provider.

constexpr auto kDiff = static_cast<fi_op>(FI_MSWAP + 1);
using Complex = std::complex<double>;

struct Type {
  enum Kind { kSigned, kUnsigned, kReal, kComplex } kind;
  std::size_t size;
  int mantissa_bits = 0;  ///< 0 for a long double.
};

/// By fi_datatype, up to libfabric 2.x.
constexpr std::array<Type, 20> kTypes{{
    {Type::kSigned, 1},
    {Type::kUnsigned, 1},
    {Type::kSigned, 2},
    {Type::kUnsigned, 2},
    {Type::kSigned, 4},
    {Type::kUnsigned, 4},
    {Type::kSigned, 8},
    {Type::kUnsigned, 8},
    {Type::kReal, 4, 23},
    {Type::kReal, 8, 52},
    {Type::kComplex, 8, 23},
    {Type::kComplex, 16, 52},
    {Type::kReal, sizeof(long double)},
    {Type::kComplex, 2 * sizeof(long double)},
    {Type::kSigned, 16},
    {Type::kUnsigned, 16},
    {Type::kReal, 2, 10},
    {Type::kReal, 2, 7},
    {Type::kReal, 1, 3},
    {Type::kReal, 1, 2},
}};

bool is_compare(fi_op op) { return op >= FI_CSWAP && op <= FI_MSWAP; }

bool is_defined(const Type& type, fi_op op) {
  const bool bitwise = op == FI_BOR || op == FI_BAND || op == FI_BXOR || op == FI_MSWAP;
  const bool ordered = op == FI_MIN || op == FI_MAX || (op >= FI_CSWAP_LE && op <= FI_CSWAP_GT);
  return (!bitwise || type.kind < Type::kReal) && (!ordered || type.kind != Type::kComplex);
}

template <class T>
T model(fi_op op, T target, T operand, T compare, auto less) {
  const auto truth = [](bool value) { return T(value ? 1 : 0); };
  const auto swap_if = [&](bool condition) { return condition ? operand : target; };
  // clang-format off
  if constexpr (!std::is_class_v<T>) {
    if (op == FI_BOR) return target | operand;
    if (op == FI_BAND) return target & operand;
    if (op == FI_BXOR) return target ^ operand;
    if (op == FI_MSWAP) return target ^ ((target ^ operand) & compare);
  }
  switch (op) {
    case FI_MIN: return swap_if(less(operand, target));
    case FI_MAX: return swap_if(less(target, operand));
    case FI_SUM: return target + operand;
    case FI_PROD: return target * operand;
    case FI_LOR: return truth(!(target == T{} && operand == T{}));
    case FI_LAND: return truth(!(target == T{} || operand == T{}));
    case FI_LXOR: return truth((target == T{}) != (operand == T{}));
    case FI_ATOMIC_READ: return target;
    case FI_ATOMIC_WRITE: return operand;
    case FI_CSWAP: return swap_if(compare == target);
    case FI_CSWAP_NE: return swap_if(compare != target);
    case FI_CSWAP_LE: return swap_if(!less(target, compare));
    case FI_CSWAP_LT: return swap_if(less(compare, target));
    case FI_CSWAP_GE: return swap_if(!less(compare, target));
    case FI_CSWAP_GT: return swap_if(less(target, compare));
    default: return target - operand;
  }
  // clang-format on
}

void append_integer(Buffer& array, __uint128_t value, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) array.push_back(static_cast<std::uint8_t>(value >> (8 * i)));
}

/// The value is zero, or normal and exact in the format.
void append_real(Buffer& array, double value, std::size_t size, int mantissa_bits) {
  if (mantissa_bits == 0) {
    const long double wide = value;
    array.resize(array.size() + size);
    std::memcpy(&array[array.size() - size], &wide, std::numeric_limits<long double>::digits == 64 ? 10 : size);
    return;
  }
  const int exponent_bits = static_cast<int>(8 * size) - 1 - mantissa_bits;
  std::uint64_t bits = std::uint64_t{std::signbit(value)} << (8 * size - 1);
  if (value != 0) {
    int exponent = 0;
    const double fraction = 2 * std::frexp(std::fabs(value), &exponent) - 1;
    bits |= static_cast<std::uint64_t>(exponent - 2 + (1 << (exponent_bits - 1))) << mantissa_bits;
    bits |= static_cast<std::uint64_t>(std::ldexp(fraction, mantissa_bits));
  }
  append_integer(array, bits, size);
}

/// Every combination of a few telling values.
struct Arrays {
  Arrays(const Type& type, fi_op op) {
    if (type.kind >= Type::kReal) {
      const bool real = type.kind == Type::kReal;
      fill<Complex>(
          op, {-2, 0, 1, real ? Complex{2} : Complex{1, 2}}, [](Complex a, Complex b) { return a.real() < b.real(); },
          [&](Buffer& array, Complex value) {
            append_real(array, value.real(), real ? type.size : type.size / 2, type.mantissa_bits);
            if (!real) append_real(array, value.imag(), type.size / 2, type.mantissa_bits);
          });
      return;
    }
    const __uint128_t top = __uint128_t{1} << (8 * type.size - 1);
    const __uint128_t flip = type.kind == Type::kSigned ? top : 0;
    fill<__uint128_t>(
        op, {0, 1, top / 3, top, top + (top - 1)}, [=](auto a, auto b) { return (a ^ flip) < (b ^ flip); },
        [&](Buffer& array, __uint128_t value) { append_integer(array, value, type.size); });
  }

  template <class T>
  void fill(fi_op op, const std::vector<T>& values, auto less, auto append) {
    const std::size_t n = values.size();
    for (count = 0; count < n * n * n; ++count) {
      const auto [target, operand, compared] =
          std::array{values[count % n], values[count / n % n], values[count / n / n]};
      append(before, target);
      append(operands, operand);
      append(compare, compared);
      append(after, model(op, target, operand, compared, less));
    }
  }

  std::size_t count = 0;
  Buffer before, operands, compare, after;
};

/// `family` is a flag of fi_query_atomic.
void check_atomic(Window& window, std::uint64_t family, fi_datatype datatype, fi_op op) {
  const Type& type = kTypes.at(datatype);
  const bool in_family =
      is_compare(op) ? family == FI_COMPARE_ATOMIC : family == FI_FETCH_ATOMIC || (family == 0 && op != FI_ATOMIC_READ);
  const int expected = in_family && is_defined(type, op) ? 0 : -FI_EOPNOTSUPP;
  const Arrays arrays{type, op};
  const auto& [count, before, operands, compare, after] = arrays;
  std::ranges::copy(before, window.memory.begin());
  Buffer results(before.size());

  fid_ep* ep = window.sender.ep();
  fi_atomic_attr attr{};
  std::size_t limit = 0;
  ASSERT_EQ(fi_query_atomic(window.sender.domain.get(), datatype, op, &attr, family), expected);
  if (family == 0) {
    ASSERT_EQ(fi_atomicvalid(ep, datatype, op, &limit), expected);
    ASSERT_EQ(fi_atomic(ep, operands.data(), count, nullptr, window.to, 0, kWindowKey, datatype, op, &results),
              expected);
  } else if (family == FI_FETCH_ATOMIC) {
    ASSERT_EQ(fi_fetch_atomicvalid(ep, datatype, op, &limit), expected);
    ASSERT_EQ(fi_fetch_atomic(ep, op == FI_ATOMIC_READ ? nullptr : operands.data(), count, nullptr, results.data(),
                              nullptr, window.to, 0, kWindowKey, datatype, op, &results),
              expected);
  } else {
    ASSERT_EQ(fi_compare_atomicvalid(ep, datatype, op, &limit), expected);
    ASSERT_EQ(fi_compare_atomic(ep, operands.data(), count, nullptr, compare.data(), nullptr, results.data(), nullptr,
                                window.to, 0, kWindowKey, datatype, op, &results),
              expected);
  }
  if (expected != 0) return;
  EXPECT_EQ(attr.size, type.size);
  EXPECT_EQ(attr.count, 32 * kKiB / type.size);
  EXPECT_EQ(limit, attr.count);
  expect_success(window.sender, &results, FI_ATOMIC | (family == 0 ? FI_WRITE : FI_READ));
  EXPECT_EQ(part(window.memory, 0, after.size()), after);
  EXPECT_EQ(results, family == 0 ? Buffer(before.size()) : before);
}

TEST(Atomic, EveryOperationOnEveryTypeAgreesWithTheModel) {
  Window window{32 * kKiB};
  for (std::size_t type = 0; type < kTypes.size(); ++type) {
    for (int op = FI_MIN; op <= kDiff; ++op) {
      for (const std::uint64_t family : {0ULL, FI_FETCH_ATOMIC, FI_COMPARE_ATOMIC}) {
        SCOPED_TRACE(testing::Message() << "type " << type << ", op " << op << ", family " << family);
        check_atomic(window, family, static_cast<fi_datatype>(type), static_cast<fi_op>(op));
      }
    }
  }
}

TEST(Atomic, VectorMessageAndInjectFormsAgree) {
  Window window{4};
  Node& node = window.sender;
  Buffer operands{1, 2, 3, 4};
  Buffer compared{5, 0, 0, 20};
  Buffer results(4);
  const auto split = [](Buffer& array, std::size_t at) {
    return std::array{fi_ioc{array.data(), at}, fi_ioc{&array[at], 4 - at}};
  };
  const auto from = split(operands, 1);
  const auto against = split(compared, 2);
  auto into = split(results, 3);
  const fi_rma_ioc remote{0, 4, kWindowKey};
  fi_msg_atomic message{from.data(), nullptr, 2, window.to, &remote, 1, FI_UINT8, FI_SUM, nullptr, 9};
  const auto expect_results = [&](ssize_t posted, const Buffer& expected) {
    check(posted);
    node.next_success();
    EXPECT_EQ(results, expected);
  };

  check(fi_inject_atomic(node.ep(), operands.data(), 4, window.to, 0, kWindowKey, FI_UINT8, FI_SUM));
  expect_results(fi_atomicv(node.ep(), from.data(), nullptr, 2, window.to, 0, kWindowKey, FI_UINT8, FI_SUM, nullptr),
                 Buffer(4));
  expect_results(fi_atomicmsg(node.ep(), &message, FI_REMOTE_CQ_DATA), Buffer(4));
  EXPECT_EQ(window.receiver.next_success().flags, FI_ATOMIC | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA);
  expect_results(fi_fetch_atomicv(node.ep(), from.data(), nullptr, 2, into.data(), nullptr, 2, window.to, 0, kWindowKey,
                                  FI_UINT8, FI_SUM, nullptr),
                 {3, 6, 9, 12});
  expect_results(fi_fetch_atomicmsg(node.ep(), &message, into.data(), nullptr, 2, FI_INJECT), {4, 8, 12, 16});
  expect_results(fi_compare_atomicv(node.ep(), from.data(), nullptr, 2, against.data(), nullptr, 2, into.data(),
                                    nullptr, 2, window.to, 0, kWindowKey, FI_UINT8, FI_CSWAP, nullptr),
                 {5, 10, 15, 20});
  message.op = FI_CSWAP_NE;
  expect_results(fi_compare_atomicmsg(node.ep(), &message, against.data(), nullptr, 2, into.data(), nullptr, 2, 0),
                 {1, 10, 15, 4});
  EXPECT_EQ(window.memory, operands);

  expect_results(fi_fetch_atomic(node.ep(), nullptr, 0, nullptr, nullptr, nullptr, window.to, 0, kWindowKey, FI_UINT8,
                                 FI_SUM, nullptr),
                 {1, 10, 15, 4});
  EXPECT_EQ(fi_compare_atomicmsg(node.ep(), &message, against.data(), nullptr, 1, into.data(), nullptr, 2, 0),
            -FI_EINVAL);
  EXPECT_EQ(fi_compare_atomicmsg(node.ep(), &message, against.data(), nullptr, 2, into.data(), nullptr, 1, 0),
            -FI_EINVAL);
  EXPECT_EQ(
      fi_atomic(node.ep(), nullptr, SIZE_MAX / 4 + 2, nullptr, window.to, 0, kWindowKey, FI_UINT32, FI_SUM, nullptr),
      -FI_EMSGSIZE);
  EXPECT_EQ(fi_atomicvalid(node.ep(), FI_VOID, FI_SUM, nullptr), -FI_EOPNOTSUPP);
  EXPECT_EQ(fi_query_atomic(node.domain.get(), FI_UINT8, FI_SUM, nullptr, FI_TAGGED), -FI_EOPNOTSUPP);
}

}  // namespace
}  // namespace uet::test
