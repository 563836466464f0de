#pragma once

#include "ses/outboxes.hpp"
#include "ses/receive.hpp"
#include "ses/send.hpp"
#include "util/counters.hpp"

namespace uet::ses {

/// What all the messages of one endpoint share.
struct Services {
  CompletionSink* sink;
  Counters& counters;
  Outboxes& outboxes;
  JobId job{};
  Pool<Receive> receives;
  Pool<Send> sends;
  BundlePool bundles;
};

}  // namespace uet::ses
