#pragma once

#include <algorithm>
#include <random>

#include "tss/key.hpp"

namespace uet::test {

/// The bytes `first`, `first + 1` and so on.
inline tss::Key counting_key(unsigned first) {
  tss::Secret<tss::Key::kSize> secret;
  std::ranges::generate(secret.bytes, [&] { return static_cast<std::byte>(first++); });
  return tss::Key{secret};
}

/// Stands in for the key file and the operating system, so that a seed decides everything.
struct SeededKeys final : tss::KeySource {
  explicit SeededKeys(std::uint64_t seed, unsigned key = 0) : file{counting_key(key)}, random{seed} {}

  const tss::Keys& keys() override { return file; }
  void draw(MutableBytes out) override {
    if (broken) throw std::runtime_error{"no randomness"};
    std::ranges::generate(out, [&] { return static_cast<std::byte>(random()); });
  }
  std::uint64_t process() noexcept override { return forks; }

  tss::Keys file;
  std::mt19937_64 random;
  std::uint64_t forks = 0;
  bool broken = false;
};

}  // namespace uet::test
