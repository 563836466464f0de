// What the counters say of why a job is slow or stuck. Each note is empty if all is well.
#pragma once

#include "tools/stat/job.hpp"

namespace uet::stat {

std::string note_on(const Path& path);
std::string note_on(const Peer& peer);
std::string note_on(const Survey& survey, const Job& job, const Endpoint& endpoint);

}  // namespace uet::stat
