// Reads and writes headers from one description of each: a layout is a struct of `kSize` and its Fields.
#pragma once

#include <algorithm>
#include <array>
#include <boost/endian/conversion.hpp>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "util/bytes.hpp"

namespace uet::wire {

/// `Width` big-endian bits, `Bit` bits from the top of a header's first byte.
template <std::size_t Bit, std::size_t Width, class T>
struct Field {
  using Value = T;
  static constexpr std::size_t kBegin = Bit;
  static constexpr std::size_t kEnd = Bit + Width;
  static constexpr std::size_t kFirstWord = Bit / 32;
  static constexpr std::size_t kLastWord = (kEnd - 1) / 32;
  static constexpr unsigned kShift = (32 - kEnd % 32) % 32;
  static constexpr std::uint64_t kMask = ~std::uint64_t{0} >> (64 - Width);
  static_assert(kLastWord - kFirstWord <= 1 && Width <= 8 * sizeof(T));
};

template <std::size_t Bit>
using Flag = Field<Bit, 1, bool>;

/// A header whose length has been checked. Borrows the packet, so it must not outlive it.
template <class Layout>
class View {
 public:
  [[nodiscard]] static std::optional<View> parse(Bytes packet) noexcept {
    if (packet.size() < Layout::kSize) return std::nullopt;
    return View{packet};
  }

  template <class F>
  F::Value operator[](F /*field*/) const noexcept {
    static_assert(F::kEnd <= 8 * Layout::kSize);
    std::uint64_t bits = word(F::kLastWord);
    if constexpr (F::kFirstWord != F::kLastWord) bits |= std::uint64_t{word(F::kFirstWord)} << 32U;
    return static_cast<F::Value>((bits >> F::kShift) & F::kMask);
  }

  Bytes bytes() const noexcept { return packet_.first(Layout::kSize); }
  /// What follows the header.
  Bytes rest() const noexcept { return packet_.subspan(Layout::kSize); }

 private:
  explicit View(Bytes packet) noexcept : packet_{packet} {}
  std::uint32_t word(std::size_t index) const noexcept {
    return boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(&packet_[4 * index]));
  }

  Bytes packet_;
};

/// Changes one field of a header that has been written.
template <class F>
void overwrite(MutableBytes header, F /*field*/, typename F::Value value) noexcept {
  static_assert(F::kFirstWord == F::kLastWord);
  auto* const word = reinterpret_cast<unsigned char*>(&header[4 * F::kFirstWord]);
  const std::uint64_t others = boost::endian::load_big_u32(word) & ~(F::kMask << F::kShift);
  const std::uint64_t bits = (static_cast<std::uint64_t>(value) & F::kMask) << F::kShift;
  boost::endian::store_big_u32(word, static_cast<std::uint32_t>(others | bits));
}

/// Sets every bit of those fields.
template <class... F>
constexpr void mark(MutableBytes header, F... /*fields*/) noexcept {
  for (const auto& [begin, end] : {std::pair{F::kBegin, F::kEnd}...}) {
    for (std::size_t bit = begin; bit < end; ++bit) header[bit / 8] |= std::byte{0x80} >> bit % 8;
  }
}

/// Fields that are not set are zero, and each is set at most once.
template <class Layout>
class Builder {
 public:
  template <class F>
  constexpr Builder& set(F /*field*/, F::Value value) noexcept {
    static_assert(F::kEnd <= 8 * Layout::kSize);
    const std::uint64_t bits = (static_cast<std::uint64_t>(value) & F::kMask) << F::kShift;
    words_[F::kLastWord] |= static_cast<std::uint32_t>(bits);
    if constexpr (F::kFirstWord != F::kLastWord) words_[F::kFirstWord] |= static_cast<std::uint32_t>(bits >> 32U);
    return *this;
  }

  /// Writes the header at the start of `out`, and returns what is left of that.
  MutableBytes write(MutableBytes out) const noexcept {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < words_.size(); ++i) {
      boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(&out[4 * i]), words_[i]);
    }
    return out.subspan(Layout::kSize);
  }

  std::array<std::byte, Layout::kSize> bytes() const noexcept {
    std::array<std::byte, Layout::kSize> out;
    write(out);
    return out;
  }

  /// The start of the header, which is a `Base` in its own right.
  template <class Base>
  Builder<Base> narrowed() const noexcept {
    static_assert(std::is_base_of_v<Base, Layout>);
    Builder<Base> base;
    std::copy_n(words_.begin(), base.words_.size(), base.words_.begin());
    return base;
  }

 private:
  template <class>
  friend class Builder;

  std::array<std::uint32_t, Layout::kSize / 4> words_{};
};

}  // namespace uet::wire
