#pragma once

#include <functional>
#include <optional>
#include <string>

namespace uet::doctor {

/// Runs `attempt`. If that throws, returns why: the provider gives its reasons only on standard error.
std::optional<std::string> refusal_of(const std::function<void()>& attempt);

}  // namespace uet::doctor
