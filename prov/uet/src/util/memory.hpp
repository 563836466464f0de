#pragma once

#include <new>
#include <stdexcept>

namespace uet {

/// Runs `step`. False if it ran out of memory.
[[nodiscard]] bool with_memory(auto step) noexcept {
  try {
    step();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  } catch (const std::length_error&) {
    return false;  // A container cannot be made that large.
  }
}

}  // namespace uet
