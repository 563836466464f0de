#pragma once

#include <array>
#include <cstdlib>
#include <memory>

#include "bench/compare/cell.hpp"
#include "util/bytes.hpp"

namespace uet::bench::compare {

/// Atomics add 64-bit integers.
using Element = std::uint64_t;

/// The sizes and the buffers of one cell, which all contenders share.
///
/// Unless the data is checked, all operations use one buffer of each kind, as in other network benchmarks.
class Workload {
 public:
  /// `usual_window` applies to a cell that names none.
  Workload(const Cell& cell, std::size_t usual_window, bool is_checked, bool is_leader);

  const Cell& cell() const noexcept { return cell_; }
  bool is_checked() const noexcept { return is_checked_; }
  bool is_leader() const noexcept { return is_leader_; }
  /// Whether this process starts the operations that are counted, and whether it is their target.
  bool initiates() const noexcept { return is_leader_ || cell_.both_ways; }
  bool serves() const noexcept { return !is_leader_ || cell_.both_ways; }
  /// How many operations may be under way, each in a slot of its own.
  std::size_t window() const noexcept { return window_; }

  std::size_t size_of(std::uint64_t number) const noexcept { return sizes_[number % sizes_.size()]; }
  std::uint64_t bytes_of_first(std::uint64_t operations) const noexcept;

  MutableBytes memory() const noexcept { return {memory_.get(), kKinds * bytes_per_kind_}; }
  std::byte* outgoing(std::size_t slot) const noexcept { return buffer(0, slot); }
  std::byte* incoming(std::size_t slot) const noexcept { return buffer(1, slot); }
  /// What one-sided operations of the other process act on.
  std::byte* target(std::size_t slot) const noexcept { return buffer(2, slot); }

 private:
  static constexpr std::size_t kKinds = 3;

  std::byte* buffer(std::size_t kind, std::size_t slot) const noexcept {
    return memory_.get() + kind * bytes_per_kind_ + slot * stride_;
  }

  Cell cell_;
  bool is_checked_;
  bool is_leader_;
  std::size_t window_;
  std::size_t stride_;
  std::size_t bytes_per_kind_;
  std::unique_ptr<std::byte, void (*)(void*)> memory_;
  std::array<std::uint32_t, 1024> sizes_{};
};

}  // namespace uet::bench::compare
