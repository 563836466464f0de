#pragma once

#include <memory>

#include "fabric/domain.hpp"
#include "fabric/settings.hpp"

namespace uet::fabric {

/// Opens an endpoint's datapath. Port 0 takes one from FI_UET_PORT_RANGE, or else an ephemeral one.
std::unique_ptr<net::Datapath> listen_on(net::Address address, Domain& domain, const Settings& settings);

}  // namespace uet::fabric
