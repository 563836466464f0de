#pragma once

#include <new>

namespace uet {

/// Runs `step`. False if it ran out of memory.
[[nodiscard]] bool with_memory(auto step) noexcept {
  try {
    step();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace uet
