#pragma once

#include "fabric/attributes.hpp"

namespace uet::fabric {

/// One entry for each interface that fits, the best first. Throws FI_ENODATA if there is none.
InfoPtr getinfo(std::uint32_t api_version, const char* node, const char* service, std::uint64_t flags,
                const fi_info* hints);

}  // namespace uet::fabric
