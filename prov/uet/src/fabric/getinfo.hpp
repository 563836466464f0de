#pragma once

#include "fabric/attributes.hpp"

namespace uet::fabric {

/// An entry for each endpoint type and interface that fit: FI_EP_RDM first, and the best interface first.
/// Throws FI_ENODATA if there is none.
InfoPtr getinfo(std::uint32_t api_version, const char* node, const char* service, std::uint64_t flags,
                const fi_info* hints);

}  // namespace uet::fabric
