#pragma once

#include <cstring>
#include <span>

#include "test/fabric/harness.hpp"

namespace uet::test::spin {

/// A payload's first word, from which all else about it follows. So a receiver can check whatever it gets.
struct MessageName {
  static constexpr std::uint64_t kTags = 4;
  static constexpr std::size_t kLargestSize = 256 * kKiB;

  static MessageName of(std::span<const std::uint8_t> payload) {
    MessageName name{};
    std::memcpy(&name, payload.data(), sizeof name);
    return name;
  }
  std::uint64_t word() const { return std::bit_cast<std::uint64_t>(*this); }
  std::uint64_t tag() const { return serial % kTags; }

  /// Its first `length` bytes, which include the name.
  Buffer payload(std::size_t length) const {
    // A run of noise, from a place that the name picks, is quick to make even under a sanitizer.
    static const Buffer noise = pattern(2 * kLargestSize);
    const std::uint64_t name = word();
    const auto start = noise.begin() + static_cast<std::ptrdiff_t>(hash_words(name) % kLargestSize);
    Buffer bytes{start, start + static_cast<std::ptrdiff_t>(length)};
    std::memcpy(bytes.data(), &name, sizeof name);
    return bytes;
  }
  Buffer payload() const { return payload(size); }

  std::uint64_t serial : 32;
  std::uint64_t size : 24;  ///< At least that of the name.
  std::uint64_t sender : 8;
};

/// Memory that is lent to the provider. The sanitizers cannot see the kernel read it once it is freed, so it is wiped
/// first, and then spoils any transfer that still uses it.
struct Loan : Buffer {
  explicit Loan(Buffer bytes) : Buffer{std::move(bytes)} {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (!empty()) explicit_bzero(data(), size());
  }
};

}  // namespace uet::test::spin
