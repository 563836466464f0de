#include "bench/compare/suites.hpp"

#include <array>
#include <sstream>
#include <stdexcept>
#include <string>

namespace uet::bench::compare {
namespace {

constexpr const char* kGoalCells = R"(
  rate/8 rate/1-1KiB rate/8/write rate/8/atomic
  bandwidth/4KiB bandwidth/64KiB
  bandwidth/1MiB bandwidth/1MiB/write bandwidth/1MiB/read
  bandwidth/16MiB bandwidth/16MiB/write bandwidth/16MiB/read
  latency/8 first/8)";

/// A line departs from the plain tagged case in one dimension.
constexpr const char* kMatrixCells = R"(
  latency/0 latency/1KiB latency/4099 latency/64KiB latency/1MiB latency/1-1KiB
  rate/0 rate/61 rate/1KiB rate/1025
  bandwidth/9001 bandwidth/1000003 bandwidth/1-64KiB bandwidth/1-1MiB

  latency/8/msg rate/8/msg bandwidth/64KiB/msg bandwidth/1MiB/msg
  latency/8/write latency/64KiB/write rate/1-1KiB/write bandwidth/4KiB/write bandwidth/64KiB/write
  latency/8/read latency/64KiB/read rate/8/read bandwidth/4KiB/read bandwidth/64KiB/read
  latency/8/atomic bandwidth/4KiB/atomic
  latency/8/fetch rate/8/fetch bandwidth/4KiB/fetch

  latency/8/both-ways rate/8/both-ways bandwidth/64KiB/both-ways bandwidth/1MiB/both-ways
  rate/8/msg/both-ways rate/8/write/both-ways rate/8/atomic/both-ways rate/8/fetch/both-ways
  bandwidth/1MiB/write/both-ways bandwidth/1MiB/read/both-ways

  latency/8/unexpected rate/8/unexpected bandwidth/64KiB/unexpected bandwidth/1MiB/unexpected
  latency/8/blocking rate/8/blocking bandwidth/64KiB/blocking bandwidth/1MiB/blocking
  latency/8/thread-safe rate/8/thread-safe bandwidth/1MiB/thread-safe
  latency/8/ipv6 rate/8/ipv6 bandwidth/1MiB/ipv6

  latency/8/posted:100 latency/8/posted:10000 rate/8/posted:10000
  latency/8/waiting:10000 rate/8/waiting:10000

  latency/8/peers:10 rate/8/peers:10 bandwidth/64KiB/peers:10
  rate/8/peers:100
  latency/8/peers:1000 rate/8/peers:1000

  first/64KiB first/8/write)";

/// For plots.
constexpr const char* kSizeCells = R"(
  latency/1 latency/8 latency/64 latency/256 latency/1KiB latency/4KiB latency/16KiB latency/64KiB latency/256KiB
  latency/1MiB
  bandwidth/1 bandwidth/8 bandwidth/64 bandwidth/256 bandwidth/1KiB bandwidth/4KiB bandwidth/16KiB bandwidth/64KiB
  bandwidth/256KiB bandwidth/1MiB bandwidth/4MiB bandwidth/16MiB bandwidth/128MiB bandwidth/1GiB)";

struct Suite {
  std::string_view name;
  const char* cells;
};
constexpr auto kSuites = std::to_array<Suite>({{"goals", kGoalCells}, {"matrix", kMatrixCells}, {"sizes", kSizeCells}});

}  // namespace

std::vector<Cell> suite_named(std::string_view name) {
  for (const Suite& suite : kSuites) {
    if (suite.name != name) continue;
    std::istringstream names{suite.cells};
    std::vector<Cell> cells;
    for (std::string cell; names >> cell;) cells.push_back(parse_cell(cell));
    return cells;
  }
  throw std::invalid_argument{"expected the suite goals, matrix or sizes, not '" + std::string{name} + "'"};
}

}  // namespace uet::bench::compare
