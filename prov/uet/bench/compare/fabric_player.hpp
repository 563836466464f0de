#pragma once

#include <memory>

#include "bench/compare/contender.hpp"
#include "bench/compare/referee.hpp"
#include "bench/compare/workload.hpp"

namespace uet::bench::compare {

/// `host` is the follower's numeric address.
std::unique_ptr<Player> open_fabric(const Contender& contender, const std::string& host, const Workload& workload,
                                    std::size_t peers, Referee& referee);

}  // namespace uet::bench::compare
