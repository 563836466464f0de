#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace uet {

using Bytes = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;

/// GCC 12 makes a loop over single bytes of std::ranges::copy.
inline void copy_bytes(Bytes bytes, std::byte* to) noexcept { std::copy_n(bytes.data(), bytes.size(), to); }

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;

}  // namespace uet
