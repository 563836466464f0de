#include "tss/key.hpp"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/kdf.h>
#include <openssl/params.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <boost/endian/conversion.hpp>
#include <memory>
#include <string>

namespace uet::tss {
namespace {

/// The one in use, and the one before or after it.
constexpr std::size_t kMostKeys = 2;

OSSL_PARAM bytes_parameter(const char* name, Bytes bytes) noexcept {
  return OSSL_PARAM_construct_octet_string(name, const_cast<std::byte*>(bytes.data()), bytes.size());
}

OSSL_PARAM text_parameter(const char* name, const char* text) noexcept {
  return OSSL_PARAM_construct_utf8_string(name, const_cast<char*>(text), 0);
}

/// Takes the next line off `text`, and returns it without its comment and the spaces around it.
std::string_view take_line(std::string_view& text) noexcept {
  constexpr std::string_view kSpaces = " \t\r";
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  line = line.substr(0, line.find('#'));
  line = line.substr(0, line.find_last_not_of(kSpaces) + 1);
  return line.substr(std::min(line.size(), line.find_first_not_of(kSpaces)));
}

}  // namespace

void check_crypto(bool succeeded, const char* what) {
  if (succeeded) return;
  // The application shares the thread's error queue.
  ERR_clear_error();
  throw CryptoError{std::string{"OpenSSL cannot "} + what};
}

void wipe(MutableBytes secret) noexcept { OPENSSL_cleanse(secret.data(), secret.size()); }

Key::Key(const Secret<kSize>& secret) : secret_{secret} {
  std::array<unsigned char, 3> id{};
  derive("uet key id", {}, std::as_writable_bytes(std::span{id}));
  id_ = std::max(1U, boost::endian::load_big_u24(id.data()));  // UET has no secure domain 0.
}

void Key::derive(std::string_view label, Bytes context, MutableBytes out) const {
  // Our helper thread outlives the exit handlers. This also fails if the application has shut the library down.
  check_crypto(OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1, "start");
  const std::unique_ptr<EVP_KDF, decltype(&EVP_KDF_free)> kdf{EVP_KDF_fetch(nullptr, "KBKDF", nullptr), EVP_KDF_free};
  const std::unique_ptr<EVP_KDF_CTX, decltype(&EVP_KDF_CTX_free)> state{EVP_KDF_CTX_new(kdf.get()), EVP_KDF_CTX_free};
  const std::array parameters{
      text_parameter(OSSL_KDF_PARAM_MAC, "CMAC"),
      text_parameter(OSSL_KDF_PARAM_CIPHER, "AES-256-CBC"),
      bytes_parameter(OSSL_KDF_PARAM_KEY, secret_.bytes),
      bytes_parameter(OSSL_KDF_PARAM_SALT, std::as_bytes(std::span{label})),
      context.empty() ? OSSL_PARAM_construct_end() : bytes_parameter(OSSL_KDF_PARAM_INFO, context),
      OSSL_PARAM_construct_end()};
  auto* const output = reinterpret_cast<unsigned char*>(out.data());
  check_crypto(state && EVP_KDF_derive(state.get(), output, out.size(), parameters.data()) == 1,
               "derive a key with KBKDF and AES-256-CMAC");
}

Keys parse_keys(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  Keys keys;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (line.empty()) continue;
    const auto refuse = [&](const char* reason) {
      throw std::invalid_argument{"line " + std::to_string(number) + reason};
    };
    if (line.size() != 2 * Key::kSize || line.find_first_not_of("0123456789abcdefABCDEF") != std::string_view::npos) {
      refuse(" is not a key of 64 hexadecimal digits");
    }
    if (line.find_first_not_of(line.front()) == std::string_view::npos) refuse(" repeats one digit, and is no secret");
    if (keys.size() == kMostKeys) refuse(" is a third key, and two are the most");
    Secret<Key::kSize> secret;
    boost::algorithm::unhex(line.begin(), line.end(), reinterpret_cast<unsigned char*>(secret.bytes.data()));
    keys.emplace_back(secret);
  }
  if (keys.empty()) throw std::invalid_argument{"it holds no key"};
  return keys;
}

}  // namespace uet::tss
