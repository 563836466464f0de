#pragma once

#include <cstdint>

namespace uet::wire {

/// 24 bits that every request carries, and that the buffer it reaches must admit.
enum class JobId : std::uint32_t { kLargest = 0xFF'FFFF };

}  // namespace uet::wire
