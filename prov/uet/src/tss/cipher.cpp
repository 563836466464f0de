#include "tss/cipher.hpp"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include <algorithm>

namespace uet::tss {
namespace {

using wire::Tss;

const unsigned char* octets(const std::byte* bytes) noexcept { return reinterpret_cast<const unsigned char*>(bytes); }
unsigned char* octets(std::byte* bytes) noexcept { return reinterpret_cast<unsigned char*>(bytes); }

std::array<OSSL_PARAM, 2> tag_parameter(Bytes packet) noexcept {
  auto* const tag = const_cast<std::byte*>(packet.last(Tss::kTagSize).data());
  return {{OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, tag, Tss::kTagSize), OSSL_PARAM_END}};
}

}  // namespace

void Cipher::Free::operator()(EVP_CIPHER_CTX* state) const noexcept { EVP_CIPHER_CTX_free(state); }

Cipher::Cipher(const Material& material) : state_{EVP_CIPHER_CTX_new()} {
  const unsigned char* key = octets(material.bytes.data());
  check_crypto(state_ && EVP_EncryptInit_ex2(state_.get(), EVP_aes_256_gcm(), key, nullptr, nullptr) == 1,
               "set up AES-256-GCM");
  std::ranges::copy(std::span{material.bytes}.subspan(Key::kSize), mask_.bytes.data());
}

void Cipher::seal(std::span<const iovec> pieces, MutableBytes packet) {
  begin(packet, true);
  std::byte* out = packet.data() + Tss::kSize;
  for (const iovec& piece : pieces) {
    update({static_cast<const std::byte*>(piece.iov_base), piece.iov_len}, out);
    out += piece.iov_len;
  }
  int none = 0;
  check_crypto(EVP_CipherFinal_ex(state_.get(), octets(out), &none) == 1 &&
                   EVP_CIPHER_CTX_get_params(state_.get(), tag_parameter(packet).data()) == 1,
               "make a tag");
}

bool Cipher::open(Bytes packet, MutableBytes plain) {
  peek(packet, plain);
  int none = 0;
  return EVP_CIPHER_CTX_set_params(state_.get(), tag_parameter(packet).data()) == 1 &&
         EVP_CipherFinal_ex(state_.get(), octets(plain.data()), &none) == 1;
}

void Cipher::peek(Bytes packet, MutableBytes plain) {
  begin(packet, false);
  update(packet.subspan(Tss::kSize, plain.size()), plain.data());
}

void Cipher::begin(Bytes packet, bool encrypt) {
  const Bytes header = packet.first(Tss::kSize);
  std::array<std::byte, Tss::kNonceSize> nonce;
  std::ranges::transform(header.last(nonce.size()), mask_.bytes, nonce.begin(), std::bit_xor{});
  check_crypto(EVP_CipherInit_ex2(state_.get(), nullptr, nullptr, octets(nonce.data()), encrypt, nullptr) == 1,
               "set a nonce");
  update(header, nullptr);
}

/// Without `out` the bytes are only authenticated.
void Cipher::update(Bytes in, std::byte* out) {
  if (in.empty()) return;
  int written = 0;
  check_crypto(
      EVP_CipherUpdate(state_.get(), octets(out), &written, octets(in.data()), static_cast<int>(in.size())) == 1,
      "run AES-256-GCM");
}

}  // namespace uet::tss
