#pragma once

#include <memory>

#include "bench/compare/referee.hpp"
#include "bench/compare/udp_socket.hpp"
#include "bench/compare/workload.hpp"

namespace uet::bench::compare {

/// One datagram each way between the leader's socket and each of the follower's `peers`, which are open and warm.
std::unique_ptr<Player> open_bare_first_contact(const SocketAddress& host, const Workload& workload, std::size_t peers,
                                                Referee& referee);

}  // namespace uet::bench::compare
