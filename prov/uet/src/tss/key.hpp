#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "util/bytes.hpp"

namespace uet::tss {

/// OpenSSL has failed: it lacks an algorithm or memory, or has shut down.
class CryptoError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// Throws CryptoError unless `succeeded`.
void check_crypto(bool succeeded, const char* what);

void wipe(MutableBytes secret) noexcept;

/// Bytes that are overwritten when they die.
template <std::size_t Size>
struct Secret {
  ~Secret() { wipe(bytes); }
  std::array<std::byte, Size> bytes{};
};

/// A job's key. It encrypts nothing itself, and is only derived from.
class Key {
 public:
  static constexpr std::size_t kSize = 32;

  explicit Key(const Secret<kSize>& secret);

  /// 24 bits that tell it from other keys, and nothing about it.
  std::uint32_t id() const noexcept { return id_; }
  /// NIST SP 800-108 in counter mode, over AES-256-CMAC.
  void derive(std::string_view label, Bytes context, MutableBytes out) const;
  friend bool operator==(const Key& a, const Key& b) noexcept { return a.secret_.bytes == b.secret_.bytes; }

 private:
  Secret<kSize> secret_;
  std::uint32_t id_ = 0;
};

/// Never empty. Sessions are opened with the first, and accepted with any.
using Keys = std::vector<Key>;

/// Reads the text of a key file. Throws std::invalid_argument with the reason, which quotes nothing of the text.
Keys parse_keys(std::string_view text);

/// All that encryption needs from the operating system.
class KeySource {
 public:
  virtual ~KeySource() = default;

  /// They may have changed since the last call. An endpoint asks once a second while it has traffic.
  virtual const Keys& keys() = 0;
  /// Fills `out` with bytes that nobody can predict, and that no other process gets.
  virtual void draw(MutableBytes out) = 0;
  /// A number that is different in a forked child.
  virtual std::uint64_t process() noexcept = 0;
};

}  // namespace uet::tss
