// The FI_MSG and FI_TAGGED calls of an endpoint.
#pragma once

#include "fabric/transfer.hpp"

namespace uet::fabric {

extern fi_ops_msg message_ops;
extern fi_ops_tagged tagged_ops;

ssize_t queue_send(const fi_op_msg& operation, const fi_deferred_work& work);
ssize_t queue_send(const fi_op_tagged& operation, const fi_deferred_work& work);
ssize_t queue_receive(const fi_op_msg& operation, const fi_deferred_work& work);
ssize_t queue_receive(const fi_op_tagged& operation, const fi_deferred_work& work);

}  // namespace uet::fabric
