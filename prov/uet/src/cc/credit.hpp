// RCCC's two ledgers. Both ends count nominal bytes from the start of an epoch, and tell each other running totals, so
// a lost or late packet does no harm.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace uet::cc {

/// A running total on the wire.
struct CreditTotal {
  static constexpr std::uint64_t kUnit = 256;
  static constexpr std::uint32_t kRange = 1U << 24U;

  static CreditTotal of(std::uint8_t epoch, std::uint64_t bytes) noexcept {
    return {epoch, static_cast<std::uint32_t>((bytes + kUnit - 1) / kUnit % kRange)};
  }
  /// The greater of this and a total that is `known` from before.
  std::uint64_t or_later(std::uint64_t known) const noexcept {
    const std::uint32_t advance = (units - of(epoch, known).units) % kRange;
    return advance < kRange / 2 ? known + advance * kUnit : known;
  }

  std::uint8_t epoch = 0;
  std::uint32_t units = 0;
};

/// The sender's side.
class CreditAccount {
 public:
  /// The receiver may have forgotten the old totals. `advance` may be sent before it is heard from.
  void begin_epoch(std::size_t advance) noexcept {
    ++epoch_;
    advance_ = advance;
    spent_ = asked_ = granted_ = 0;
  }

  /// The last packet may overdraw it.
  std::int64_t balance() const noexcept { return static_cast<std::int64_t>(advance_ + granted_ - spent_); }

  void spend(std::size_t size) noexcept {
    const std::size_t free = std::min(size, advance_);
    advance_ -= free;
    spent_ += size - free;
  }
  void on_heard() noexcept { advance_ = 0; }
  /// The total to ask for, so as to send `wanted` more bytes.
  CreditTotal ask(std::size_t wanted) noexcept {
    asked_ = std::max(asked_, spent_ + wanted);
    return CreditTotal::of(epoch_, asked_);
  }
  void on_grant(CreditTotal total) noexcept {
    if (total.epoch != epoch_) return;
    on_heard();
    granted_ = total.or_later(granted_);
  }

 private:
  std::uint8_t epoch_ = 0;
  std::size_t advance_ = 0;
  std::uint64_t spent_ = 0;
  std::uint64_t asked_ = 0;
  std::uint64_t granted_ = 0;
};

/// The receiver's side, for one sender.
class CreditLedger {
 public:
  void on_demand(CreditTotal total) noexcept {
    if (!epoch_ || static_cast<std::int8_t>(total.epoch - *epoch_) > 0) {
      epoch_ = total.epoch;
      asked_ = given_ = 0;
    }
    if (total.epoch == *epoch_) asked_ = total.or_later(asked_);
  }
  std::uint64_t owed() const noexcept { return asked_ - given_; }
  void give(std::uint64_t size) noexcept { given_ += size; }
  CreditTotal given() const noexcept { return CreditTotal::of(epoch_.value_or(0), given_); }

 private:
  std::optional<std::uint8_t> epoch_;
  std::uint64_t asked_ = 0;
  std::uint64_t given_ = 0;
};

}  // namespace uet::cc
