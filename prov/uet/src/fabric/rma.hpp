// The FI_RMA calls of an endpoint.
#pragma once

#include "fabric/transfer.hpp"

namespace uet::fabric {

extern fi_ops_rma rma_ops;

ssize_t queue_rma(ses::Access access, const fi_op_rma& operation, const fi_deferred_work& work);

}  // namespace uet::fabric
