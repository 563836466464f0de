#pragma once

#include "bench/figures/measurements.hpp"

namespace uet::bench::figures {

/// `page` with a fresh Markdown table between each line "[//]: # (begin NAME)" and the next "[//]: # (end)". The names
/// are goals-MTU, percentiles-MTU and matrix.
std::string with_fresh_tables(std::istream& page, const Measurements& measurements);

}  // namespace uet::bench::figures
