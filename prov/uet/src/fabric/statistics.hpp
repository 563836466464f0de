#pragma once

#include <cstddef>

namespace uet::fabric {

class Transport;

/// fi_getopt for the options of <rdma/fi_ext_uet.h>. Any other `name` gives -FI_ENOPROTOOPT.
int get_statistics(Transport& transport, int name, void* value, std::size_t* size);

}  // namespace uet::fabric
