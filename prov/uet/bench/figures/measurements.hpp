#pragma once

#include <functional>
#include <iosfwd>
#include <map>

#include "bench/compare/results.hpp"

namespace uet::bench::figures {

using compare::Cell;
using compare::Entry;
using compare::Row;

/// The rows for each MTU, the largest first.
using Measurements = std::map<int, std::vector<Row>, std::greater<>>;

/// Reads a line for each turn, with these between tabs: MTU, cell, contender, figure, p50, p99, p99.9, CPU time per
/// byte, and the excuse. What a turn lacks is empty.
Measurements read_measurements(std::istream& in);

/// Null if the cell was not measured.
const Row* find_row(const std::vector<Row>& rows, const Cell& cell);

/// uet with its default settings.
bool is_ours(std::string_view contender);

std::string size_text(std::size_t size);
/// Such as "Rate, 1 B to 1 KiB, write".
std::string title_of(const Cell& cell);
const char* typeset_unit_of(const Cell& cell);

}  // namespace uet::bench::figures
