#include "bench/compare/workload.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

namespace uet::bench::compare {
namespace {

constexpr std::size_t kPageSize = 4 * kKiB;
/// Keeps a stream of large messages from needing more than this under way.
constexpr std::size_t kWindowBytes = 16 * kMiB;
constexpr std::size_t kSmallestWindow = 4;
/// The tcp provider stops reading from a peer whose unexpected messages number more.
constexpr std::size_t kUnexpectedWindow = 64;

constexpr std::size_t round_up(std::size_t size, std::size_t grain) { return (size + grain - 1) / grain * grain; }

std::size_t window_for(const Cell& cell, std::size_t usual) {
  // With two slots, a ping never waits for the completion of the last one.
  if (!cell.is_stream()) return 2;
  if (cell.window != 0) return cell.window;
  if (cell.unexpected) usual = std::min(usual, kUnexpectedWindow);
  return std::min(usual, std::max(kWindowBytes / std::max<std::size_t>(cell.largest, 1), kSmallestWindow));
}

}  // namespace

Workload::Workload(const Cell& cell, std::size_t usual_window, bool is_checked, bool is_leader)
    : cell_{cell},
      is_checked_{is_checked},
      is_leader_{is_leader},
      window_{window_for(cell, usual_window)},
      stride_{is_checked ? round_up(cell.largest, sizeof(Element)) : 0},
      bytes_per_kind_{round_up(stride_ * (window_ - 1) + cell.largest + 1, kPageSize)},
      memory_{static_cast<std::byte*>(std::aligned_alloc(kPageSize, kKinds * bytes_per_kind_)), std::free} {
  if (!memory_) throw std::bad_alloc{};
  // Pages that were never written are all one page, which would stay in the cache.
  if (cell.verb == Verb::kRead) {
    if (serves()) std::memset(target(0), 1, cell.largest);
  } else if (initiates() || !cell.is_stream()) {
    std::memset(outgoing(0), 1, cell.largest);
  }

  const std::size_t grain = cell.is_atomic() ? sizeof(Element) : 1;
  const std::size_t choices = (cell.largest - cell.smallest) / grain + 1;
  std::mt19937_64 random;  // Both processes must draw the same sizes.
  for (std::uint32_t& size : sizes_) size = static_cast<std::uint32_t>(cell.smallest + random() % choices * grain);
}

std::uint64_t Workload::bytes_of_first(std::uint64_t operations) const noexcept {
  const auto sum_of = [&](std::size_t count) { return std::accumulate(sizes_.begin(), sizes_.begin() + count, 0UL); };
  return operations / sizes_.size() * sum_of(sizes_.size()) + sum_of(operations % sizes_.size());
}

}  // namespace uet::bench::compare
