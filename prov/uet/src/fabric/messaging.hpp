// The FI_MSG and FI_TAGGED calls of an endpoint.
#pragma once

#include <rdma/fi_tagged.h>

namespace uet::fabric {

extern fi_ops_msg message_ops;
extern fi_ops_tagged tagged_ops;

}  // namespace uet::fabric
