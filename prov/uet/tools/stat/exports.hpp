// A survey for programs.
#pragma once

#include "tools/stat/job.hpp"

namespace uet::stat {

/// One line.
std::string as_json(const Survey& survey, Depth depth);
/// The text exposition format.
std::string as_prometheus(const Survey& survey, Depth depth);

}  // namespace uet::stat
