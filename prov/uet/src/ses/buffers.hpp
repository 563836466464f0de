#pragma once

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>

#include "ses/operation.hpp"
#include "util/bytes.hpp"

namespace uet::ses {

/// Up to kMaxIov pieces of memory, read or written as one run of bytes.
class Buffers {
 public:
  Buffers() noexcept {}  // NOLINT(modernize-use-equals-default): that would zero the pieces.
  explicit Buffers(std::span<const iovec> pieces) noexcept {
    for (const iovec& piece : pieces) {
      pieces_[count_++] = piece;
      size_ += piece.iov_len;
    }
  }
  explicit Buffers(Bytes bytes) noexcept : count_{1}, size_{bytes.size()} {
    pieces_[0] = {const_cast<std::byte*>(bytes.data()), bytes.size()};
  }

  std::uint64_t size() const noexcept { return size_; }
  void* first_byte() const noexcept { return count_ == 0 ? nullptr : pieces_[0].iov_base; }

  /// Calls `visit(MutableBytes)` for each piece of the range, as far as the buffers reach.
  void for_each(std::uint64_t offset, std::uint64_t length, auto visit) const noexcept {
    for (std::size_t i = 0; i < count_ && length > 0; ++i) {
      const iovec& piece = pieces_[i];
      if (offset >= piece.iov_len) {
        offset -= piece.iov_len;
        continue;
      }
      // By number, because a region may start at address 0 and span all memory.
      const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(piece.iov_base) + offset;
      const MutableBytes part{std::bit_cast<std::byte*>(start), std::min(length, piece.iov_len - offset)};
      visit(part);
      offset = 0;
      length -= part.size();
    }
  }

  /// The bytes that lie end to end from `offset` on.
  Bytes piece_from(std::uint64_t offset) const noexcept {
    Bytes first;
    for_each(offset, size_, [&](Bytes part) {
      if (first.empty()) first = part;
    });
    return first;
  }

  Buffers slice(std::uint64_t offset, std::uint64_t length) const noexcept {
    Buffers part;
    for_each(offset, length, [&](MutableBytes piece) {
      part.pieces_[part.count_++] = {piece.data(), piece.size()};
      part.size_ += piece.size();
    });
    return part;
  }

  /// Returns how many bytes fitted.
  std::size_t write(std::uint64_t offset, Bytes bytes) const noexcept {
    std::size_t done = 0;
    for_each(offset, bytes.size(), [&](MutableBytes part) {
      std::memcpy(part.data(), &bytes[done], part.size());
      done += part.size();
    });
    return done;
  }

  /// Fills `out` from the start of the buffers.
  void read(MutableBytes out) const noexcept {
    for_each(0, out.size(), [&](Bytes part) {
      std::memcpy(out.data(), part.data(), part.size());
      out = out.subspan(part.size());
    });
  }

 private:
  std::array<iovec, kMaxIov> pieces_;
  std::size_t count_ = 0;
  std::uint64_t size_ = 0;
};

/// Heap memory that is not zeroed first.
using Storage = std::unique_ptr<std::byte[]>;  // NOLINT(modernize-avoid-c-arrays)

inline Storage allocate_storage(std::size_t size) { return Storage{new std::byte[size]}; }

}  // namespace uet::ses
