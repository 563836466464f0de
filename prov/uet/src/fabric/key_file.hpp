#pragma once

#include <memory>
#include <string>

#include "tss/key.hpp"

namespace uet::fabric {

/// The keys in FI_UET_KEY_FILE, followed as the file changes. Throws if it cannot be trusted. Not thread-safe.
std::shared_ptr<tss::KeySource> open_key_file(const std::string& path);

}  // namespace uet::fabric
