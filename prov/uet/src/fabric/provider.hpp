#pragma once

#include <rdma/providers/fi_prov.h>

namespace uet::fabric {

/// Not const: libfabric keeps its own state in it.
extern fi_provider provider;

}  // namespace uet::fabric
