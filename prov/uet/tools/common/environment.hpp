// The variables of this process.
#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace uet {

inline std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>{value} : std::nullopt;
}

/// No value unsets it.
inline void set_variable(const std::string& name, const std::optional<std::string>& value) noexcept {
  value ? ::setenv(name.c_str(), value->c_str(), 1) : ::unsetenv(name.c_str());
}

/// Gives a variable another value while it lives.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::optional<std::string>& value) : name_{std::move(name)} {
    set_variable(name_, value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { set_variable(name_, before_); }

 private:
  std::string name_;
  std::optional<std::string> before_ = variable(name_);
};

}  // namespace uet
