#pragma once

#include <mutex>

namespace uet::net {

/// Held during every use of libnl, and across a fork: a child that inherited one of libnl's own locks would wait for it
/// in exit(). No other lock of ours may be taken under it.
inline constinit std::mutex libnl_mutex;

}  // namespace uet::net
