#pragma once

#include <string_view>
#include <vector>

#include "bench/compare/cell.hpp"

namespace uet::bench::compare {

/// The cells of "goals", "matrix" or "sizes". Throws std::invalid_argument for another name.
std::vector<Cell> suite_named(std::string_view name);

}  // namespace uet::bench::compare
