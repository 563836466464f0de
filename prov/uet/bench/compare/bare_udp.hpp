#pragma once

#include <memory>

#include "bench/compare/contender.hpp"
#include "bench/compare/referee.hpp"
#include "bench/compare/workload.hpp"

namespace uet::bench::compare {

/// UDP sockets with no protocol on them: no headers, no matching, and no repair of loss. That is the ceiling of any
/// provider that uses them. `host` is the follower's numeric address.
std::unique_ptr<Player> open_bare_udp(const Contender& contender, const std::string& host, const Workload& workload,
                                      std::size_t peers, Referee& referee);

}  // namespace uet::bench::compare
