// What is measured, and the text that names it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace uet::bench::compare {

enum class Metric : std::uint8_t { kLatency, kRate, kBandwidth, kFirstContact };
enum class Verb : std::uint8_t { kTagged, kMessage, kWrite, kRead, kAtomic, kFetchingAtomic };

/// One row of a comparison, named METRIC/SIZE[/WORD]..., such as "rate/1-1024/write/both-ways".
struct Cell {
  Metric metric = Metric::kRate;
  /// Sizes are spread evenly between these.
  std::size_t smallest = 0;
  std::size_t largest = 0;
  Verb verb = Verb::kTagged;
  bool both_ways = false;
  /// Each message has arrived before its receive is posted.
  bool unexpected = false;
  bool blocking = false;
  bool thread_safe = false;
  bool ipv6 = false;
  /// Receives that nothing matches, posted ahead of the real ones.
  std::size_t posted = 0;
  /// Messages that nothing matches, which arrived ahead of the real ones.
  std::size_t waiting = 0;
  std::size_t peers = 1;
  /// Operations under way in a stream; 0 leaves it to the program.
  std::size_t window = 0;

  bool is_stream() const noexcept { return metric == Metric::kRate || metric == Metric::kBandwidth; }
  bool is_one_sided() const noexcept { return verb != Verb::kTagged && verb != Verb::kMessage; }
  bool is_atomic() const noexcept { return verb == Verb::kAtomic || verb == Verb::kFetchingAtomic; }
  bool operator==(const Cell&) const = default;
};

/// Throws std::invalid_argument with the cause.
Cell parse_cell(std::string_view name);
/// The one spelling of each cell: sizes in bytes, and words in a fixed order.
std::string name_of(const Cell& cell);

const char* unit_of(Metric metric) noexcept;

}  // namespace uet::bench::compare
