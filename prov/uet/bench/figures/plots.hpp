#pragma once

#include "bench/figures/measurements.hpp"

namespace uet::bench::figures {

/// The SVG text of each plot, by its file name.
std::map<std::string, std::string> draw_plots(const Measurements& measurements);

}  // namespace uet::bench::figures
