#pragma once

#include "wire/ses.hpp"

namespace uet::ses {

struct Atomic {
  /// Whether that operation is defined for that type.
  bool valid() const noexcept;
  /// 0 for an unknown type.
  std::size_t element_size() const noexcept;
  /// How many arrays of operands it takes.
  constexpr std::size_t operand_count() const noexcept {
    if (op == wire::AtomicOp::kRead) return 0;
    return op >= wire::AtomicOp::kSwapIfEqual ? 2 : 1;
  }

  /// Applies a valid operation to each element of `target`, atomically against every other caller in the process, and
  /// stores what was there in `previous` unless that is empty. A masked swap takes the bits that `compare` has set.
  void apply(MutableBytes target, Bytes operands, Bytes compare, MutableBytes previous) const noexcept;

  wire::AtomicOp op{};
  wire::AtomicType type{};
};

/// For a forked child, which lacks the threads that were in `apply`.
void reset_atomic_locks() noexcept;

}  // namespace uet::ses
