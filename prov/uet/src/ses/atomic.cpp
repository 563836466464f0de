#include "ses/atomic.hpp"

#include <atomic>
#include <bit>
#include <boost/integer.hpp>
#include <complex>
#include <cstring>
#include <memory>
#include <mutex>

#include "ses/small_float.hpp"
#include "util/hash.hpp"

namespace uet::ses {
namespace {

using Op = wire::AtomicOp;
using Type = wire::AtomicType;

/// How elements are stored, and the type that they are computed in.
template <class S, class V = S>
struct Format {
  using Stored = S;
  using Value = V;
  static constexpr bool kComplex = std::is_class_v<V>;
  static constexpr bool kInteger = !kComplex && !std::is_floating_point_v<V>;
};

/// Gives `visit(Format<...>{})`, or nothing for an unknown type.
template <class Result>
Result with_format(Type type, auto visit) noexcept {
  // clang-format off
  switch (type) {
    case Type::kInt8: return visit(Format<std::int8_t>{});
    case Type::kUint8: return visit(Format<std::uint8_t>{});
    case Type::kInt16: return visit(Format<std::int16_t>{});
    case Type::kUint16: return visit(Format<std::uint16_t>{});
    case Type::kInt32: return visit(Format<std::int32_t>{});
    case Type::kUint32: return visit(Format<std::uint32_t>{});
    case Type::kInt64: return visit(Format<std::int64_t>{});
    case Type::kUint64: return visit(Format<std::uint64_t>{});
    case Type::kInt128: return visit(Format<__int128_t>{});
    case Type::kUint128: return visit(Format<__uint128_t>{});
    case Type::kFloat: return visit(Format<float>{});
    case Type::kDouble: return visit(Format<double>{});
    case Type::kLongDouble: return visit(Format<long double>{});
    case Type::kFloatComplex: return visit(Format<std::complex<float>>{});
    case Type::kDoubleComplex: return visit(Format<std::complex<double>>{});
    case Type::kLongDoubleComplex: return visit(Format<std::complex<long double>>{});
    case Type::kBfloat16: return visit(Format<SmallFloat<std::uint16_t, 7>, double>{});
    case Type::kHalf: return visit(Format<SmallFloat<std::uint16_t, 10>, double>{});
    case Type::kFloat8E4m3: return visit(Format<SmallFloat<std::uint8_t, 3, false>, double>{});
    case Type::kFloat8E5m2: return visit(Format<SmallFloat<std::uint8_t, 2>, double>{});
  }
  // clang-format on
  return Result();
}

constexpr bool is_bitwise(Op op) noexcept {
  return op == Op::kBitOr || op == Op::kBitAnd || op == Op::kBitXor || op == Op::kMaskedSwap;
}

constexpr bool needs_order(Op op) noexcept {
  return op == Op::kMin || op == Op::kMax || (op >= Op::kSwapIfLessOrEqual && op <= Op::kSwapIfGreater);
}

/// For the operations that either store the operand as it is, or leave the target alone.
template <class V>
bool replaces(Op op, V target, V operand, V compare) noexcept {
  if constexpr (!std::is_class_v<V>) {
    if (op == Op::kMin) return operand < target;
    if (op == Op::kMax) return operand > target;
    if (op == Op::kSwapIfLessOrEqual) return compare <= target;
    if (op == Op::kSwapIfLess) return compare < target;
    if (op == Op::kSwapIfGreaterOrEqual) return compare >= target;
    if (op == Op::kSwapIfGreater) return compare > target;
  }
  if (op == Op::kSwapIfEqual) return compare == target;
  if (op == Op::kSwapIfNotEqual) return compare != target;
  return op == Op::kWrite;
}

/// For the others. Integers come as unsigned ones, so that they wrap.
template <class V>
std::optional<V> compute(Op op, V target, V operand, V compare) noexcept {
  const auto truth = [](bool value) { return V(value ? 1 : 0); };
  if (op == Op::kSum) return target + operand;
  if (op == Op::kDiff) return target - operand;
  if (op == Op::kProduct) return target * operand;
  if (op == Op::kLogicalOr) return truth(target != V{} || operand != V{});
  if (op == Op::kLogicalAnd) return truth(target != V{} && operand != V{});
  if (op == Op::kLogicalXor) return truth((target != V{}) != (operand != V{}));
  if constexpr (Format<V>::kInteger) {
    if (op == Op::kBitOr) return target | operand;
    if (op == Op::kBitAnd) return target & operand;
    if (op == Op::kBitXor) return target ^ operand;
    if (op == Op::kMaskedSwap) return (operand & compare) | (target & ~compare);
  }
  return std::nullopt;
}

/// The element's new value, if it is to be written.
template <class F, class S = F::Stored>
std::optional<S> combine(Op op, S target, S operand, S compare) noexcept {
  using V = F::Value;
  using Wide = std::conditional_t<F::kInteger, __uint128_t, V>;
  if (const auto computed =
          compute(op, static_cast<Wide>(target), static_cast<Wide>(operand), static_cast<Wide>(compare))) {
    return static_cast<S>(*computed);
  }
  if (replaces(op, static_cast<V>(target), static_cast<V>(operand), static_cast<V>(compare))) return operand;
  return std::nullopt;
}

template <class S>
S load(Bytes array, std::size_t offset) noexcept {
  S value{};
  if (!array.empty()) std::memcpy(static_cast<void*>(&value), &array[offset], sizeof value);
  return value;
}

/// An x87 long double has padding, which would otherwise carry bytes of our stack to the peer.
template <class S>
void store(const S& value, std::byte* to) noexcept {
  if constexpr (std::is_same_v<S, std::complex<long double>>) {
    store(value.real(), to);
    store(value.imag(), to + sizeof(long double));
  } else {
    constexpr bool kPadded = std::is_same_v<S, long double> && std::numeric_limits<long double>::digits == 64;
    std::memset(to, 0, kPadded ? sizeof value : 0);
    std::memcpy(to, &value, kPadded ? 10 : sizeof value);
  }
}

/// For elements that the processor cannot swap in one step.
constinit std::array<std::mutex, 64> element_locks;

std::mutex& lock_for(const void* element) noexcept {
  return element_locks[hash_words(reinterpret_cast<std::uintptr_t>(element)) % element_locks.size()];
}

/// Returns the value before.
template <class S>
S update(std::byte* element, auto change) noexcept {
  if constexpr (sizeof(S) <= sizeof(std::uint64_t)) {
    using Word = boost::uint_t<8 * sizeof(S)>::exact;
    if (reinterpret_cast<std::uintptr_t>(element) % sizeof(S) == 0) {
      const std::atomic_ref<Word> word{*reinterpret_cast<Word*>(element)};
      for (Word before = word.load();;) {
        const std::optional<S> after = change(std::bit_cast<S>(before));
        if (!after || word.compare_exchange_weak(before, std::bit_cast<Word>(*after))) return std::bit_cast<S>(before);
      }
    }
  }
  const std::scoped_lock lock{lock_for(element)};
  const S before = load<S>({element, sizeof(S)}, 0);
  if (const std::optional<S> after = change(before)) store(*after, element);
  return before;
}

}  // namespace

void reset_atomic_locks() noexcept { std::construct_at(&element_locks); }

bool Atomic::valid() const noexcept {
  return op <= Op::kMaskedSwap && with_format<bool>(type, [&]<class F>(F) {
           return (F::kInteger || !is_bitwise(op)) && (!F::kComplex || !needs_order(op));
         });
}

std::size_t Atomic::element_size() const noexcept {
  return with_format<std::size_t>(type, []<class F>(F) { return sizeof(typename F::Stored); });
}

void Atomic::apply(MutableBytes target, Bytes operands, Bytes compare, MutableBytes previous) const noexcept {
  with_format<void>(type, [&]<class F>(F) {
    using S = F::Stored;
    for (std::size_t at = 0; at < target.size(); at += sizeof(S)) {
      const S before = update<S>(
          &target[at], [&](S value) { return combine<F>(op, value, load<S>(operands, at), load<S>(compare, at)); });
      if (!previous.empty()) store(before, &previous[at]);
    }
  });
}

}  // namespace uet::ses
