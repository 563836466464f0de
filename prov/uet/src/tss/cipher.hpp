#pragma once

#include <openssl/types.h>
#include <sys/uio.h>

#include <memory>

#include "tss/key.hpp"
#include "wire/tss.hpp"

namespace uet::tss {

/// AES-256-GCM under one derived key. A packet's nonce is the end of its TSS header, XOR a mask.
class Cipher {
 public:
  /// The key, and then the mask.
  using Material = Secret<Key::kSize + wire::Tss::kNonceSize>;

  explicit Cipher(const Material& material);

  /// `packet` has its header, and exactly the room for the rest.
  void seal(std::span<const iovec> pieces, MutableBytes packet);
  /// `plain` is as long as the ciphertext. If this is false, it holds nothing to be trusted.
  [[nodiscard]] bool open(Bytes packet, MutableBytes plain);
  /// Decrypts as many bytes as fill `plain`. Nothing shows that they are what was sent.
  void peek(Bytes packet, MutableBytes plain);

 private:
  struct Free {
    void operator()(EVP_CIPHER_CTX* state) const noexcept;
  };

  void begin(Bytes packet, bool encrypt);
  void update(Bytes in, std::byte* out);

  std::unique_ptr<EVP_CIPHER_CTX, Free> state_;
  Secret<wire::Tss::kNonceSize> mask_;
};

}  // namespace uet::tss
