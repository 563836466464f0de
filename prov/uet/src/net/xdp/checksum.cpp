#include "net/xdp/checksum.hpp"

#include <boost/endian/conversion.hpp>
#include <cstring>

namespace uet::net::xdp {
namespace {

using Lanes [[gnu::vector_size(32)]] = std::uint64_t;
constexpr std::size_t kBlock = 2 * sizeof(Lanes);

/// Sums 32-bit words in 64-bit lanes, so that no carry is lost. The low halves follow from the wrapped total.
[[gnu::always_inline]] inline std::uint64_t sum_blocks(Bytes blocks) noexcept {
  Lanes total{};
  Lanes high{};
  for (std::size_t offset = 0; offset < blocks.size(); offset += kBlock) {
    Lanes first;
    Lanes second;
    std::memcpy(&first, &blocks[offset], sizeof first);
    std::memcpy(&second, &blocks[offset + sizeof first], sizeof second);
    total += first + second;
    high += (first >> 32U) + (second >> 32U);
  }
  const Lanes sums = total - (high << 32U) + high;
  return sums[0] + sums[1] + sums[2] + sums[3];
}

#ifdef __x86_64__
[[gnu::target("avx2")]] std::uint64_t sum_blocks_with_avx2(Bytes blocks) noexcept { return sum_blocks(blocks); }
#endif

std::uint64_t sum_blocks_fastest(Bytes blocks) noexcept {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return sum_blocks_with_avx2(blocks);
#endif
  return sum_blocks(blocks);
}

}  // namespace

Checksum& Checksum::add(Bytes bytes) noexcept {
  std::uint64_t sum = 0;
  if (bytes.size() >= kBlock) {
    sum = sum_blocks_fastest(bytes.first(bytes.size() / kBlock * kBlock));
    bytes = bytes.last(bytes.size() % kBlock);
  }
  std::uint32_t word = 0;
  for (; bytes.size() >= sizeof word; bytes = bytes.subspan(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    sum += word;
  }
  word = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) word |= std::to_integer<std::uint32_t>(bytes[i]) << (8 * i);
  sum_ += sum + boost::endian::little_to_native(word);
  return *this;
}

Checksum& Checksum::add(std::uint16_t word) noexcept {
  sum_ += boost::endian::native_to_big(word);
  return *this;
}

std::uint16_t Checksum::value() const noexcept {
  std::uint64_t sum = sum_;
  while (sum > UINT16_MAX) sum = (sum & UINT16_MAX) + (sum >> 16U);
  return boost::endian::big_to_native(static_cast<std::uint16_t>(~sum));
}

}  // namespace uet::net::xdp
