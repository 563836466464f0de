// Logging, and how set-up code fails.
#pragma once

#include <rdma/providers/fi_log.h>

#include <exception>
#include <string>
#include <type_traits>

namespace uet::fabric {

/// Defaults to the caller. std::source_location would put its whole signature in the log.
struct Origin {
  explicit Origin(const char* caller = __builtin_FUNCTION(), int caller_line = __builtin_LINE()) noexcept
      : function{caller}, line{caller_line} {}

  const char* function;
  int line;
};

void log(fi_log_level level, fi_log_subsys subsystem, const char* message, Origin origin = Origin{}) noexcept;

/// Logged where it was raised.
class Error : public std::exception {
 public:
  explicit Error(int fi_errno) noexcept : fi_errno_{fi_errno} {}
  int fi_errno() const noexcept { return fi_errno_; }

 private:
  int fi_errno_;
};

/// The call cannot be carried out.
[[noreturn]] void fail(int fi_errno, const std::string& reason, Origin origin = Origin{});
/// We are not what the caller is looking for, which is no fault.
[[noreturn]] void decline(const std::string& reason, Origin origin = Origin{});
/// Writes a line to stderr whatever the log level, unless this process has written it before.
void tell_user(const std::string& message);
/// Tells the user: they chose the value, and libfabric would say only "No data available".
[[noreturn]] void refuse_setting(const std::string& reason);

[[noreturn, gnu::cold]] void refuse_inherited();

/// An argument that may not be null.
template <class T>
T& required(T* argument, Origin origin = Origin{}) {
  if (!argument) fail(FI_EINVAL, "a required argument is null", origin);
  return *argument;
}

/// The positive error number of the exception being handled.
int current_fi_errno() noexcept;

/// Our callers are C and cannot unwind. A `body` that returns nothing succeeds with 0.
template <class Result, class Body>
Result guard(Body body) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return 0;
    } else {
      return body();
    }
  } catch (...) {
    const int fi_errno = current_fi_errno();
    if constexpr (std::is_pointer_v<Result> || std::is_unsigned_v<Result>) {
      return Result{};  // An error number would pass for a huge count.
    } else {
      return -fi_errno;
    }
  }
}

}  // namespace uet::fabric
