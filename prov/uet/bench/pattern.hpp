#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "util/bytes.hpp"

namespace uet::bench {

/// Contents that depend on the message and the offset, so that a byte in the wrong place shows. No byte is zero.
constexpr std::byte pattern_byte(std::uint64_t message, std::size_t offset) noexcept {
  const std::uint64_t position = (message << 32U) + offset + 1;
  const std::uint64_t mixed = position * 0x9e3779b97f4a7c15U;
  return static_cast<std::byte>(((mixed ^ (mixed >> 32U)) * 0xd6e8feb86659fd93U) >> 56U | 1U);
}

inline void fill_with_pattern(MutableBytes bytes, std::uint64_t message) noexcept {
  for (std::size_t offset = 0; offset < bytes.size(); ++offset) bytes[offset] = pattern_byte(message, offset);
}

inline void verify_pattern(Bytes bytes, std::uint64_t message) {
  for (std::size_t offset = 0; offset < bytes.size(); ++offset) {
    if (bytes[offset] != pattern_byte(message, offset)) {
      throw std::runtime_error{"message " + std::to_string(message) + " is wrong at byte " + std::to_string(offset)};
    }
  }
}

}  // namespace uet::bench
