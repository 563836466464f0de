#pragma once

#include <tsl/robin_map.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace uet {

/// Mixes integers well enough for tables that index by the low bits.
constexpr std::size_t hash_words(auto... words) noexcept {
  std::uint64_t state = 0;
  ((state = (state ^ static_cast<std::uint64_t>(words)) * 0x9e3779b97f4a7c15U, state ^= state >> 32U), ...);
  return state;
}

struct KeyHash {
  template <class Key>
  constexpr std::size_t operator()(const Key& key) const noexcept {
    if constexpr (std::is_class_v<Key>) {
      return key.hash();
    } else {
      return hash_words(key);
    }
  }
};

/// Keys are integers, enumerations, or classes with `hash()`.
template <class Key, class Value>
using HashMap = tsl::robin_map<Key, Value, KeyHash>;

}  // namespace uet
