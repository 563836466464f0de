#pragma once

#include <ostream>

#include "sim/network.hpp"

namespace uet::sim {

/// One line that says what the packet is.
std::ostream& operator<<(std::ostream& out, const Packet& packet);

}  // namespace uet::sim
