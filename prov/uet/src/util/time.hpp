#pragma once

#include <chrono>

namespace uet {

using Duration = std::chrono::nanoseconds;
using Time = std::chrono::time_point<std::chrono::steady_clock, Duration>;

inline constexpr Time kNever = Time::max();

using namespace std::chrono_literals;

}  // namespace uet
