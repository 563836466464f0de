// A domain's deferred work queue.
#pragma once

#include "fabric/domain.hpp"

namespace uet::fabric {

/// Carries out FI_QUEUE_WORK, FI_CANCEL_WORK or FI_FLUSH_WORK.
int control_work(Domain& domain, int command, const fi_deferred_work* work);

}  // namespace uet::fabric
