// The FI_ATOMIC calls of an endpoint.
#pragma once

#include "fabric/transfer.hpp"

namespace uet::fabric {

extern fi_ops_atomic atomic_ops;

int query_atomic(Domain& domain, fi_datatype type, fi_op op, fi_atomic_attr* attr, std::uint64_t flags);

ssize_t queue_atomic(const fi_op_atomic& operation, const fi_deferred_work& work);
ssize_t queue_atomic(const fi_op_fetch_atomic& operation, const fi_deferred_work& work);
ssize_t queue_atomic(const fi_op_compare_atomic& operation, const fi_deferred_work& work);

}  // namespace uet::fabric
