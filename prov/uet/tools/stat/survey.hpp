#pragma once

#include <set>

#include "tools/stat/job.hpp"

namespace uet::stat {

/// Asks the jobs among `pids`, or all that we may read if that is empty, and waits for them all at once.
Survey take_survey(const std::set<pid_t>& pids, Duration timeout);

/// For a process that a survey has left out.
std::string why_not_listed(pid_t pid);

/// Lets `survey` tell how far each count has risen since `earlier`.
void take_baselines(Survey& survey, const Survey& earlier);

}  // namespace uet::stat
