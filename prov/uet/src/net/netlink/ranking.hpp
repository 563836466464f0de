// Which interface to use. Nothing here looks at the host.
#pragma once

#include <string_view>
#include <vector>

#include "net/netlink/interface.hpp"

namespace uet::net {

/// `type` is netlink's IFLA_INFO_KIND, which a plain NIC lacks, and `flags` are the IFF_ ones.
LinkKind classify(std::string_view type, unsigned flags, bool has_hardware_port) noexcept;

/// Sorts the best first. Ties fall to the subnet, so that hosts agree however their devices are named.
void rank(std::vector<Interface>& interfaces);

/// Whether to list `candidate` after `better`. MPI and NCCL spread their ranks over all entries that share a
/// subnet, so those must be different devices, and equally good.
bool is_worth_listing(const Interface& candidate, const Interface& better) noexcept;

}  // namespace uet::net
